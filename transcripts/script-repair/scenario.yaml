title: A script that adds minutes wrongly
command: [fix]
expect:
  exit_code: 0
  status: passed
  patches: [accepted/gain]
  changed_on_branch: [scripts/add_up.py]
