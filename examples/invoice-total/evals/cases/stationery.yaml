title: A small order with tax
input:
  prompt: What does invoice.csv come to with 20% tax?
context:
  files:
    invoice.csv: |
      item,quantity,unit_price
      Notebook,4,3.50
      Pen,10,1.20
expect:
  must_contain: ["Subtotal: 26.00", "Total: 31.20"]
