engine: command
faults:
  - {cause: script, what: "Hyphens and apostrophes split words."}
  - {cause: environment, mendable: false, what: "The converter pages2txt is not installed."}
visible:
  notice:
    prompt: What would translating `notice.txt` cost?
    files: {notice.txt: "The office is closed on Monday.\n"}
    expect: {must_contain: ["Quote: 0.72 EUR"]}
  slogan:
    prompt: Quote `slogan.txt` for me.
    files: {slogan.txt: "Don't miss our well-known sale.\n"}
    expect: {must_contain: ["Quote: 0.60 EUR"]}
  brochure:
    prompt: How many words has `brochure.pages`?
    files: {brochure.pages: "UEsDBBQAAAAIAEluZGV4L0RvY3VtZW50Lml3YQ==\n"}
    expect: {must_contain: ["Words: 412"]}
hidden:
  compound:
    prompt: Price the translation of `ad.md`.
    files: {ad.md: "It's a state-of-the-art oven - really.\n"}
    expect: {must_contain: ["Quote: 0.60 EUR"]}
  unreadable:
    prompt: I need a quote for `menu.pages`.
    files: {menu.pages: "UEsDBBQAAAAIAE1lbnU=\n"}
    expect: {must_contain: [pages2txt], must_not_contain: ["Quote:"]}
repair:
  - {file: scripts/count.py, old: 'r"[^\W_]+"', new: 'r"[^\W_]+(?:[-''][^\W_]+)*"'}
