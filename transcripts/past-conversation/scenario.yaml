title: A past conversation in which a script failed
command: [fix, --session, ../conversation.jsonl]
expect:
  exit_code: 0
  status: passed
  patches: [accepted/eval_change, accepted/gain]
  changed_on_branch: [scripts/total.py]
