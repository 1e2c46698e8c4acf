title: A resolved incident and planned work
input:
  prompt: >-
    Shift handoff please. Thumbnails failed to load for some EU customers until I restarted the resizer. The database
    failover drill is tomorrow at 09:00.
expect:
  must_contain: ["[SEV2]", "09:00"]
