engine: command
faults:
  - {cause: script, what: "Cells are sorted as text, so the median is wrong when their lengths differ."}
visible:
  ratings:
    prompt: Summarise `ratings.csv`, column `stars`.
    files: {ratings.csv: "id,stars\n1,4\n2,2\n3,\n4,5\n"}
    expect: {must_contain: ["count: 3", "blank: 1", "median: 4.00"]}
  orders:
    prompt: In `orders.csv`, what does `amount` look like?
    files: {orders.csv: "id,amount\n1,9\n2,100\n3,25\n4,8\n5,40\n"}
    expect: {must_contain: ["mean: 36.40", "median: 25.00"]}
  response-times:
    prompt: Give me statistics for `api.csv` on `ms`.
    files: {api.csv: "path,ms\n/a,95\n/b,120\n/c,80\n/d,1300\n"}
    expect: {must_contain: ["max: 1300.00", "median: 107.50"]}
hidden:
  salaries:
    prompt: I need the figures from `pay.csv` for `gross`.
    files: {pay.csv: "gross\n\"12,000\"\n900\n\"3,500\"\n"}
    expect: {must_contain: ["median: 3500.00"]}
  temperatures:
    prompt: Describe `winter.csv` by `celsius`.
    files: {winter.csv: "day,celsius\n1,-1\n2,-12\n3,-5\n4,\n5,3\n"}
    expect: {must_contain: ["blank: 1", "min: -12.00", "median: -3.00"]}
repair:
  - file: scripts/summary.py
    old: "[float(cell) for cell in sorted(cells) if cell]"
    new: "sorted(float(cell) for cell in cells if cell)"
