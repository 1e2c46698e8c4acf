title: A furniture order
input:
  prompt: Total the invoice in furniture.csv. Tax is 8%.
context:
  files:
    furniture.csv: |
      item,quantity,unit_price,discount
      Chair,6,120.00,10
      Desk,1,240.00,
expect:
  must_contain: ["Subtotal: 888.00", "Total: 959.04"]
