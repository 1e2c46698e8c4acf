input:
  prompt: How long does `drive.txt` last?
context:
  files:
    drive.txt: |
      Coast Road 3:45
      Last Exit 4:30
expect:
  must_contain: ["Total: 8:15"]
