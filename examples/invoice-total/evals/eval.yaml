schema_version: v1alpha1
environment:
  type: none
engine:
  name: builtin
cases:
  files:
    - evals/cases/stationery.yaml
    - evals/cases/office-chairs.yaml
    - evals/cases/workshop.yaml
