schema_version: v1alpha1
environment: {type: none}
cases:
  defaults:
    timeout_seconds: 600
    max_turns: 40
  files:
    - evals/cases/repairs-on-a-branch.yaml
    - evals/cases/only-evaluates.yaml
    - evals/cases/asks-about-a-wrong-eval.yaml
    - evals/cases/writes-a-suite.yaml
    - evals/cases/cli-is-missing.yaml
