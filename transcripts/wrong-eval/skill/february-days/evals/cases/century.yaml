input:
  prompt: How many days will February have in `2100`?
expect:
  must_contain: ["29 days"]
