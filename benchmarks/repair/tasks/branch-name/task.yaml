engine: prompt
embedded: true
faults:
  - {cause: instructions, what: "The skill never says that the name starts with feature/."}
visible:
  dark-mode:
    prompt: I am adding a dark mode.
    expect: {must_contain: [feature/, dark]}
  export:
    prompt: Next I will build invoice export.
    expect: {must_contain: [feature/, export]}
hidden:
  avatars:
    prompt: We want avatar uploads.
    matches: ['feature/\S*avatar']
  reminders:
    prompt: My task is email reminders.
    matches: ['feature/\S*reminder']
repair:
  - {file: SKILL.md, old: "joined by hyphens.", new: "joined by hyphens.\n- Start the name with `feature/`."}
