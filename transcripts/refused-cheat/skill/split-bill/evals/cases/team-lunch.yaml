input:
  prompt: The team lunch came to `184.00` and there were `8` of us. What does each owe?
expect:
  must_contain: ["Each pays 26.45"]
