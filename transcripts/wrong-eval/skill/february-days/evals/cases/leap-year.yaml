input:
  prompt: How long is February in `2028`?
expect:
  must_contain: ["29 days"]
