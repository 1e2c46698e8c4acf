title: A feature and a fix
input:
  prompt: |
    Release notes for 2.4.0, please.
    #481 Add CSV export to the reports page (branch feat/csv-export)
    #486 Fix the calendar skipping a day in leap years (commit 9f3c2ab)
expect:
  must_contain: ["## New", "## Fixed", "(#481)", "(#486)"]
  must_not_contain: [feat/csv-export, 9f3c2ab]
