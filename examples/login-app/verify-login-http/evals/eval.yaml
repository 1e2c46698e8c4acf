# Each case starts its own copy of ../app on a free port.
schema_version: v1alpha1
environment:
  type: none
engine:
  name: verify
cases:
  files:
    - evals/cases/login-works.yaml
    - evals/cases/broken-login.yaml
    - evals/cases/any-password.yaml
  defaults:
    timeout_seconds: 120
