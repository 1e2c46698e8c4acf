schema_version: v1alpha1
environment:
  type: none
engine:
  name: prompt
cases:
  files:
    - evals/cases/empty-cart.yaml
    - evals/cases/login-timeout.yaml
    - evals/cases/search-duplicates.yaml
  defaults:
    expect:
      must_contain: ["fix:"]
