input:
  prompt: Add up `dinner.txt` for me.
context:
  files:
    dinner.txt: |
      Soup 2:50
      Roast 5:55
      Coffee 2:40
expect:
  must_contain: ["Total: 11:25"]
