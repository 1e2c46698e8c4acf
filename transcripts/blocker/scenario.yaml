title: A missing program, which no patch can mend
command: [chat, -m, fix my skill]
expect:
  exit_code: 1
  status: blocked
  blockers: [environment]
