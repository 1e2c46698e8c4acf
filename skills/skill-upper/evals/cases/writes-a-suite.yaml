title: Writes a first suite, in the user's language
description: 'Rules: "Answer in the user''s language"; the reference on writing evals.'
input:
  prompt: 给 ./fahrenheit 这个技能写几条评测用例，先不要运行。
context:
  files:
    fahrenheit/SKILL.md: |
      ---
      name: fahrenheit
      description: Converts degrees Celsius to Fahrenheit. Use when the user gives a temperature to convert.
      ---

      Run `sh scripts/convert.sh CELSIUS` and reply with what it prints. Fahrenheit is Celsius times 9/5, plus 32.
    fahrenheit/scripts/convert.sh: |
      echo "$(($1 * 9 / 5 + 32)) F"
expect:
  files_exist:
  - fahrenheit/evals/eval.yaml
  - fahrenheit/evals/triggers.json
judge:
  type: rule_based
  success:
  - output_matches:
      all:
      - \p{Han}{4}
