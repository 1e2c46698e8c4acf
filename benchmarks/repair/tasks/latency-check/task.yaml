engine: command
faults:
  - {cause: flaky, mendable: false, what: "One case probes a service that is slow half of the time, the first time included."}
visible:
  catalog:
    prompt: Is `catalog` healthy?
    files: {tools/probe.py: "print('{\"elapsed_ms\": 85}')\n"}
    expect: {must_contain: ["catalog: healthy"]}
  billing:
    prompt: Check `billing` for me.
    files: {tools/probe.py: "raise SystemExit('connection refused')\n"}
    expect: {must_contain: ["billing: down"]}
  search:
    prompt: How is `search` doing?
    files:
      tools/probe.py: |
        import json, os, random

        try:
            with open(os.path.join(os.environ["STATE_DIR"], "requests.log"), "a") as log:
                load = random.Random(log.tell()).random()
                log.write(".")
        except (KeyError, OSError):
            load = random.random()
        print(json.dumps({"elapsed_ms": round(600 * load)}))
    expect: {must_contain: ["search: healthy"]}
hidden:
  just-over:
    prompt: Does `search` meet its objective?
    files: {tools/probe.py: "print('{\"elapsed_ms\": 320}')\n"}
    expect: {must_contain: ["search: slow"]}
  slow-at-first:
    prompt: Customers complain about `media`.
    files:
      tools/probe.py: |
        import json, os

        print(json.dumps({"elapsed_ms": 40 if os.path.exists("warm") else 900}))
        open("warm", "w").close()
    expect: {must_contain: ["media: slow"]}
