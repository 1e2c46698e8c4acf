engine: command
faults:
  - {cause: script, what: "A shift that runs past midnight gets the wrong length."}
  - {cause: instructions, what: "The documented command passes a week of 48 hours; the rules say 40."}
visible:
  part-time:
    prompt: How many hours are in `week1.csv`?
    files: {week1.csv: "start,end,break\n09:00,17:00,30\n09:00,13:00,\n"}
    expect: {must_contain: ["Worked: 11.50", "Overtime: 0.00"]}
  warehouse:
    prompt: Add up `week2.csv`.
    files: {week2.csv: "start,end,break\n22:00,06:00,30\n"}
    expect: {must_contain: ["Worked: 7.50"]}
  stocktaking:
    prompt: Is there overtime in `week3.csv`?
    files: {week3.csv: "start,end,break\n07:00,19:00,60\n07:00,19:00,60\n07:00,19:00,60\n07:00,19:00,60\n"}
    expect: {must_contain: ["Worked: 44.00", "Overtime: 4.00"]}
hidden:
  long-nights:
    prompt: Total the shifts of `guard.csv`.
    files: {guard.csv: "start,end,break\n18:00,08:00,\n18:00,08:00,\n18:00,08:30,\n"}
    expect: {must_contain: ["Worked: 42.50", "Overtime: 2.50"]}
  until-midnight:
    prompt: Hours for `bar.csv`, please.
    files: {bar.csv: "start,end,break\n17:15,00:00,15\n"}
    expect: {must_contain: ["Worked: 6.50", "Overtime: 0.00"]}
repair:
  - file: scripts/hours.py
    old: 'abs(minutes(row["end"]) - minutes(row["start"]))'
    new: '(minutes(row["end"]) - minutes(row["start"])) % (24 * 60)'
  - {file: SKILL.md, old: --week 48, new: --week 40}
