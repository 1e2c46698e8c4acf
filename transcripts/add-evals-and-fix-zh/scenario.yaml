title: 从一个 SKILL.md 到评测集和修复
command: [chat, -m, 给我的技能加上评测，然后把它修好, --engine, prompt, --parallelism, "1"]
expect:
  exit_code: 0
  status: passed
  patches: [accepted/gain]
  changed_on_branch: [SKILL.md]
