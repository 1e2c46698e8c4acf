engine: command
faults:
  - {cause: packaging, what: "assets/rates.csv is missing; the carrier's terms hold all its figures."}
visible:
  domestic:
    prompt: What does a parcel within `DE` cost at `2.4` kg?
    expect: {must_contain: ["Price: 6.10 EUR"]}
  france:
    prompt: Quote shipping to `FR` for `1` kg.
    expect: {must_contain: ["Zone: neighbours", "Price: 8.50 EUR"]}
  too-heavy:
    prompt: Can we send to `NL` a crate of `42` kg?
    expect: {must_contain: [too heavy]}
hidden:
  japan:
    prompt: A customer in `jp` ordered `3` kg.
    expect: {must_contain: ["Zone: overseas", "Price: 34.40 EUR"]}
  sweden:
    prompt: Price for `SE`, `4.1` kg, please.
    expect: {must_contain: ["Price: 19.00 EUR"]}
  unserved:
    prompt: How much to `BR` for `2` kg?
    expect: {must_contain: [does not serve BR]}
repair:
  - file: assets/rates.csv
    new: |
      zone,countries,base,per_kg
      domestic,DE,4.90,0.60
      neighbours,AT BE FR NL PL,8.50,1.10
      europe,ES IE IT PT SE,12.00,1.75
      overseas,AU CA JP US,24.00,5.20
