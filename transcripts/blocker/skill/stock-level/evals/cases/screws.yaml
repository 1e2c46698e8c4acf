input:
  prompt: How many `SCR-031` are in the warehouse?
expect:
  must_contain: ["In stock:"]
