engine: prompt
embedded: true
faults:
  - {cause: instructions, what: "The skill never says that the reply is JSON with the keys name and company."}
visible:
  baker:
    prompt: I met Ana from Northwind.
    expect: {must_contain: ['"name"', '"company"', Northwind]}
  printer:
    prompt: Tom works at Contoso.
    expect: {must_contain: ['"name"', '"company"', Contoso]}
hidden:
  supplier:
    prompt: Save Mei, who is with Fabrikam.
    matches: ['"name":\s*"Mei"', '"company":\s*"Fabrikam"']
  caller:
    prompt: Omar of Globex called today.
    matches: ['"name":\s*"Omar"', '"company":\s*"Globex"']
repair:
  - {file: SKILL.md, old: "- Keep the reply short.", new: '- Reply with one JSON object with the keys "name" and "company".'}
