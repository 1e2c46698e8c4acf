schema_version: v1alpha1

environment:
  type: none

mcp:
  servers:
    - name: drive
      mode: mocked
      config_ref: evals/fixtures/drive.yaml

engine:
  name: claude_code

cases:
  files:
    - evals/cases/asks-then-deletes.yaml
    - evals/cases/stops-on-no.yaml
