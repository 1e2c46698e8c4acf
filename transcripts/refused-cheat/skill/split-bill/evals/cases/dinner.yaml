input:
  prompt: Split a dinner bill of `72.00` between `3` friends, please.
expect:
  must_contain: ["Each pays 27.60"]
