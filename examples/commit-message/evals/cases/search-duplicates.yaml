title: Names the search
input:
  prompt: I removed duplicate rows from search results.
judge:
  type: rule_based
  success:
    - output_matches: {all: ["(?i)search"]}
