input:
  prompt: Do we have any `HNG-204` left?
expect:
  must_contain: ["In stock:"]
