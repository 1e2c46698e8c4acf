engine: command
faults:
  - {cause: packaging, what: "An unquoted colon in the description makes the frontmatter invalid YAML."}
visible:
  length:
    prompt: How much is `12` `in` in `cm`?
    expect: {must_contain: [30.480 cm]}
  mass:
    prompt: Convert `5` `lb` to `kg`.
    expect: {must_contain: [2.268 kg]}
  mixed-kinds:
    prompt: What is `2` `l` in `kg`?
    expect: {must_contain: [cannot convert volume to mass]}
hidden:
  volume:
    prompt: The tank holds `3` `gal`. I need that in `l`.
    expect: {must_contain: [11.356 l]}
  distance:
    prompt: Express `10` `km` as `mi`.
    expect: {must_contain: [6.214 mi]}
repair:
  - {file: SKILL.md, old: "units of measure: length", new: "units of length"}
