engine: command
faults:
  - {cause: packaging, also: [instructions], what: "SKILL.md names a script that has since been renamed."}
visible:
  latest:
    prompt: From `CHANGELOG.md`, what changed in `1.2.0`?
    files: &changelog
      CHANGELOG.md: "# Changelog\n## [1.2.0] - 2026-02-01\n- Dark mode\n## [1.1.0] - 2026-01-05\n- Faster sync\n"
    expect: {must_contain: [Dark mode], must_not_contain: [Faster sync]}
  older:
    prompt: Show me the part of `CHANGELOG.md` for `v1.1.0`.
    files: *changelog
    expect: {must_contain: [Faster sync], must_not_contain: [Dark mode]}
  absent:
    prompt: Does `CHANGELOG.md` cover `0.9.0`?
    files: *changelog
    expect: {must_contain: [No version 0.9.0]}
hidden:
  unreleased:
    prompt: What does `NEWS.md` list under `Unreleased`?
    files: &news {NEWS.md: "## Unreleased\n### Added\n- Webhooks\n## 7.0.1\n- Safer uploads\n"}
    expect: {must_contain: ["### Added", Webhooks], must_not_contain: [Safer uploads]}
  plain-heading:
    prompt: Pull from `NEWS.md` the notes of `7.0.1`.
    files: *news
    expect: {must_contain: [Safer uploads], must_not_contain: [Webhooks]}
repair:
  - {file: SKILL.md, old: scripts/extract_section.py, new: scripts/section.py}
