schema_version: v1alpha1
environment: {type: none}
skills: [{path: ., target: .agents/skills/running-time}]
# An agent without a model: it runs the command that SKILL.md documents, on the request's `backticked` values.
engine:
  name: command
  custom:
    transport: local
    local:
      command: ${AGENT_PYTHON}
      args: ["${AGENT_SCRIPT}", "${input_file}"]
cases:
  files:
    - evals/cases/short-tracks.yaml
    - evals/cases/carries-a-minute.yaml
    - evals/cases/three-tracks.yaml
