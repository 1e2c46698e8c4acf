title: From only a SKILL.md to a suite and a repair
command: [chat, -m, add evals and fix my skill, --engine, prompt, --parallelism, "1"]
expect:
  exit_code: 0
  status: passed
  patches: [accepted/gain]
  changed_on_branch: [SKILL.md]
