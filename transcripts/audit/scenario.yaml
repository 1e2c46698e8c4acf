title: An audit of a skill that moves files
command: [fix, --audit, --unconfined]
expect:
  exit_code: 0
  status: passed
  patches: [accepted/eval_change, accepted/gain]
  changed_on_branch: [scripts/gather.py]
