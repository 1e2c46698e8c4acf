title: Names the cart
input:
  prompt: I stopped the crash on an empty cart.
judge:
  type: rule_based
  success:
    - output_matches: {all: ["(?i)cart"]}
