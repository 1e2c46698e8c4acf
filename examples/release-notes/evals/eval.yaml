schema_version: v1alpha1
environment:
  type: none
engine:
  name: prompt
cases:
  files:
    - evals/cases/feature-and-fix.yaml
    - evals/cases/breaking-change.yaml
    - evals/cases/internal-work.yaml
