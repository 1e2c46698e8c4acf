input:
  prompt: How long is `warm-up.txt`?
context:
  files:
    warm-up.txt: |
      Stretch 2:10
      Jog 3:15
expect:
  must_contain: ["Total: 5:25"]
