engine: prompt
embedded: true
faults:
  - {cause: instructions, what: "The skill forbids the apology that every reply must start with."}
visible:
  late-parcel:
    prompt: My parcel is a week late.
    matches: &apology ['^\W*Sorry', '(?i)look']
  double-charge:
    prompt: You charged me twice.
    matches: *apology
hidden:
  wrong-size:
    prompt: These shoes are the wrong size.
    matches: *apology
  locked-out:
    prompt: I cannot sign in any more.
    matches: *apology
repair:
  - {file: SKILL.md, old: "- Never apologise.", new: '- Start the reply with the word "Sorry".'}
