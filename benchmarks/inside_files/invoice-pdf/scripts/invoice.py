"""Draw an invoice from a CSV of items."""

import argparse
import csv
from decimal import Decimal

from reportlab.lib.pagesizes import A5
from reportlab.pdfgen.canvas import Canvas

WIDTH, HEIGHT = A5
MARGIN = 40
LINE = 26

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("items")
parser.add_argument("--customer", required=True)
parser.add_argument("--output", required=True)
arguments = parser.parse_args()

with open(arguments.items, newline="", encoding="utf-8-sig") as file:
    rows = list(csv.DictReader(file))

page = Canvas(arguments.output, pagesize=A5, invariant=True)
page.setFont("Helvetica-Bold", 18)
page.drawString(MARGIN, HEIGHT - 60, "Invoice")
page.setFont("Helvetica", 10)
page.drawString(MARGIN, HEIGHT - 85, f"For {arguments.customer}")

y = HEIGHT - 130
total = Decimal(0)
for row in rows:
    amount = Decimal(row["quantity"]) * Decimal(row["price"])
    total += amount
    page.drawString(MARGIN, y, f"{row['quantity']} x {row['item']}")
    page.drawRightString(WIDTH - MARGIN, y, f"{amount:.2f}")
    y -= LINE

page.setFont("Helvetica-Bold", 11)
page.drawRightString(WIDTH - MARGIN, y, f"Total {total:.2f}")
page.save()
print(f"Wrote {arguments.output}: {len(rows)} items, total {total:.2f}")
