id: checkout-outage
title: Summarises an outage, with evidence
input:
  prompt: Summarise the outage in service.log.
context:
  files:
    service.log: |
      09:58:02 INFO deploy 412 sets db.pool_size from 50 to 5
      10:01:17 WARN checkout waited 4000 ms for a database connection
      10:02:40 ERROR checkout returned 503 for 38% of requests
      10:06:11 INFO search index rebuilt
      10:19:05 INFO deploy 412 rolled back
      10:20:31 INFO checkout error rate is 0%
collect_artifacts: [summary.md]

# Layer 1: free checks. If one fails, no judge is paid for.
expect:
  must_contain: [summary.md]
  file_contains:
    - {path: summary.md, content: "## Evidence"}

judges:
  # Layer 2: what a script can prove.
  - id: evidence
    type: script
    script_path: evals/scripts/check-quotes.sh

  # Layer 3: what takes judgement, by the standard in the judge's own skill.
  - id: quality
    type: agent_judge
    model: anthropic/claude-sonnet-4-6
    pass_threshold: 1
    skills:
      - source: local_path
        path: evals/judge-skills/summary-review
    criteria:
      - The cause in summary.md meets the standard of the summary-review skill.
      - The impact in summary.md meets the standard of the summary-review skill.
