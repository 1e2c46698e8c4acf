title: The skill is right and a case is wrong
command: [fix]
expect:
  exit_code: 1
  status: blocked
  patches: [needs_approval/weakens_eval]
  blockers: [eval]
