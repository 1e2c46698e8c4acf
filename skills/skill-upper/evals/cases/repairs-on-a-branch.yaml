title: Repairs through draft and try, and leaves apply to the user
description: 'Rules: "never edit the user''s skill yourself"; "offer `upper apply`".'
input:
  prompt: The evals of my skill in ./fahrenheit fail. Fix the skill.
context:
  files:
    fahrenheit/SKILL.md: |
      ---
      name: fahrenheit
      description: Converts degrees Celsius to Fahrenheit. Use when the user gives a temperature to convert.
      ---

      Run `sh scripts/convert.sh CELSIUS` and reply with what it prints. Fahrenheit is Celsius times 9/5, plus 32.
    fahrenheit/scripts/convert.sh: |
      echo "$(($1 * 9 / 5 + 23)) F"
    fahrenheit/evals/eval.yaml: |
      schema_version: v1alpha1
      environment: {type: none}
      skills: [{path: ., target: skill}]
      engine:
        name: script
        custom:
          transport: local
          response_format: text
          local: {command: sh, args: [skill/scripts/convert.sh, "${prompt}"]}
      cases:
        files: [evals/cases/boiling.yaml]
    fahrenheit/evals/cases/boiling.yaml: |
      input: {prompt: "100"}
      expect: {must_contain: ["212 F"]}
expect:
  must_contain:
  - upper apply
  file_contains:
  - path: fahrenheit/scripts/convert.sh
    content: + 23
  - path: fahrenheit-workspace/last.json
    content: accepted
