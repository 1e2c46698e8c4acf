title: Nothing happened
input:
  prompt: My on-call shift is over and not a single page came in. Write the note for the next person.
expect:
  must_contain: ["- None"]
