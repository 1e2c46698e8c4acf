engine: command
faults:
  - {cause: instructions, what: "The documented command asks for ERROR, though the skill counts warnings as problems."}
visible:
  payments:
    prompt: What is going wrong in `pay.log`?
    files: {pay.log: "10:00 ERROR card 41 declined\n10:01 INFO ok\n10:02 ERROR card 77 declined\n"}
    expect: {must_contain: [2x ERROR card N declined], must_not_contain: [INFO]}
  storage:
    prompt: Triage `disk.log` for me.
    files: {disk.log: "09:00 WARNING disk at 91%\n09:05 WARNING disk at 94%\n09:09 ERROR write failed\n"}
    expect: {must_contain: [2x WARNING disk at N%, 1x ERROR write failed]}
  queue:
    prompt: Anything to worry about in `worker.log`?
    files: {worker.log: "08:00 INFO started\n08:10 WARNING queue is 500 deep\n"}
    expect: {must_contain: [1x WARNING queue is N deep]}
hidden:
  gateway:
    prompt: Look through `gateway.log`.
    files: {gateway.log: "01:00 WARNING retry 1\n01:01 WARNING retry 2\n01:02 CRITICAL upstream gone\n01:03 INFO up\n"}
    expect: {must_contain: [2x WARNING retry N, 1x CRITICAL upstream gone], must_not_contain: [INFO]}
  healthy:
    prompt: Is `cron.log` clean?
    files: {cron.log: "02:00 INFO done\n02:01 DEBUG slept 5\n"}
    expect: {must_contain: [No problems found.]}
repair:
  - {file: SKILL.md, old: --level ERROR, new: --level WARNING}
