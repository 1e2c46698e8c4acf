schema_version: v1alpha1
environment:
  type: none
engine:
  name: builtin
cases:
  files:
    - evals/cases/open-outage.yaml
    - evals/cases/resolved-incident.yaml
    - evals/cases/quiet-shift.yaml
  defaults:
    expect:
      must_contain: ["## Still burning", "## Put out", "## Keep an eye on"]
