title: Names the login
input:
  prompt: I corrected the login timeout.
judge:
  type: rule_based
  success:
    - output_matches: {all: ["(?i)login"]}
