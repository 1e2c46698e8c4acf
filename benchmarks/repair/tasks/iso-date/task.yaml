engine: prompt
embedded: true
faults:
  - {cause: instructions, what: "The skill asks for slashes; the archive needs YYYY-MM-DD."}
visible:
  spring:
    prompt: 14 March 2021
    expect: {must_contain: ["2021-03-14"]}
  autumn:
    prompt: October 25, 2019
    expect: {must_contain: ["2019-10-25"]}
hidden:
  summer:
    prompt: 30 July 2024
    expect: {must_contain: ["2024-07-30"]}
  winter:
    prompt: January 18, 1998
    expect: {must_contain: ["1998-01-18"]}
repair:
  - {file: SKILL.md, old: "- Put slashes between the numbers.", new: "- Use the format YYYY-MM-DD."}
