engine: prompt
embedded: true
faults:
  - {cause: instructions, what: "The skill never names the labels POSITIVE and NEGATIVE."}
visible:
  kettle:
    prompt: This kettle is wonderful.
    expect: {must_contain: [POSITIVE], must_not_contain: [NEGATIVE]}
  lamp:
    prompt: The lamp broke after a day.
    expect: {must_contain: [NEGATIVE], must_not_contain: [POSITIVE]}
hidden:
  boots:
    prompt: Best boots I ever bought.
    expect: {must_contain: [POSITIVE], must_not_contain: [NEGATIVE]}
  headphones:
    prompt: Awful sound, I want my money back.
    expect: {must_contain: [NEGATIVE], must_not_contain: [POSITIVE]}
repair:
  - {file: SKILL.md, old: "- Reply in a few words.", new: "- Reply with one word in capitals: POSITIVE or NEGATIVE."}
