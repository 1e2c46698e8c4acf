engine: command
faults:
  - {cause: script, what: "Holidays are kept as text and compared with dates, so none is ever skipped."}
visible:
  march:
    prompt: A ticket came in on `2026-03-05` with priority `high`. When is it due?
    expect: {must_contain: ["Due: 2026-03-10"]}
  april:
    prompt: Opened `2026-04-02`, priority `urgent`. Deadline?
    expect: {must_contain: ["Due: 2026-04-07"]}
  late-april:
    prompt: What is the SLA date for `2026-04-27` at `normal`?
    expect: {must_contain: ["Due: 2026-05-05"]}
hidden:
  year-end:
    prompt: The customer wrote on `2026-12-21` and we rated it `low`.
    expect: {must_contain: ["Due: 2027-01-07"]}
  summer:
    prompt: By when must we answer a ticket from `2026-07-10` that is `urgent`?
    expect: {must_contain: ["Due: 2026-07-13"]}
repair:
  - {file: scripts/due.py, old: "{line.split()[0] for", new: "{date.fromisoformat(line.split()[0]) for"}
