title: A complaint about a skill with no evals
command: [fix, --problem, "it says 24.50 hours for this week, but I worked 16.50", --file, ../week-10.csv]
expect:
  exit_code: 0
  status: passed
  patches: [accepted/eval_change, accepted/gain]
  changed_on_branch: [scripts/hours.py]
