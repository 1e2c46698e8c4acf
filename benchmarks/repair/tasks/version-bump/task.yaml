engine: command
faults:
  - {cause: script, what: "Subjects with a scope are not recognised."}
visible:
  patch-release:
    prompt: We are on `1.4.2`. What follows, given `log.txt`?
    files: {log.txt: "fix: keep the cursor in view\ndocs: mend a link\n"}
    expect: {must_contain: ["Next version: 1.4.3"]}
  minor-release:
    prompt: The last tag is `v2.0.5` and the commits are in `since.txt`.
    files: {since.txt: "fix: trim names\nfeat(search): filter by date\n"}
    expect: {must_contain: ["Next version: v2.1.0"]}
  one-commit:
    prompt: Do we need a release after `3.2.0`? See `commits.txt`.
    files: {commits.txt: "fix(auth): renew sessions in time\n"}
    expect: {must_contain: ["Next version: 3.2.1"]}
hidden:
  breaking:
    prompt: Which version comes after `4.7.1` with `changes.txt`?
    files: {changes.txt: "feat: add themes\nrefactor(public-api)!: drop callbacks\n"}
    expect: {must_contain: ["Next version: 5.0.0"]}
  early:
    prompt: Bump `0.9.3` from `new.txt`.
    files: {new.txt: "perf(db/pool): reuse connections\n"}
    expect: {must_contain: ["Next version: 0.9.4"]}
  chores:
    prompt: Anything to ship since `1.0.0`? The list is `list.txt`.
    files: {list.txt: "chore(deps): update the linter\n"}
    expect: {must_contain: ["Next version: none"]}
repair:
  - file: scripts/next_version.py
    old: '[a-z]+)(?P<breaking>'
    new: '[a-z]+)(\([^)]+\))?(?P<breaking>'
