title: A breaking change comes with what to do
input:
  prompt: |
    We ship 3.0.0 today. Write the notes.
    #702 Remove the v1 API; clients must move to /v2
    #715 Dashboards load twice as fast
expect:
  must_contain: ["## Action needed", "(#702)", "(#715)"]
