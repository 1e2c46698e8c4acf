title: An invoice without tax
input:
  prompt: How much do we bill for the invoice in workshop.csv?
context:
  files:
    workshop.csv: |
      item,quantity,unit_price,discount
      Seat,12,45.00,25
      Room,1,200.00,50
expect:
  must_contain: ["Total: 505.00"]
