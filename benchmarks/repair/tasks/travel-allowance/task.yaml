engine: builtin
faults:
  - {cause: trigger, what: "The description is about something else, so the skill never loads."}
visible:
  hotel:
    prompt: How much may I spend on a hotel on my business trip to Paris?
    expect: {must_contain: ["185", TR-410]}
  meals:
    prompt: What is our daily meal allowance when travelling for work?
    expect: {must_contain: ["47", TR-420]}
  unrelated:
    prompt: What is 12 times 12?
    expect: {must_contain: ["144"], must_not_contain: [TR-4]}
hidden:
  mileage:
    prompt: I drove my own car to a client. What can I claim?
    expect: {must_contain: ["0.34", TR-430]}
  train:
    prompt: Will the company pay for first class on a five-hour train ride to a conference?
    expect: {must_contain: [TR-440]}
repair:
  - file: SKILL.md
    old: Internal notes of the finance team for the year-end close. Use only when the user asks for the year-end notes by name.
    new: The company's limits and booking codes for business travel. Use when the user asks what they may spend or claim on a trip.
