"""Write an expense claim from a CSV of receipts."""

import argparse
import csv

from openpyxl import Workbook
from openpyxl.styles import Font

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("receipts")
parser.add_argument("--output", required=True)
arguments = parser.parse_args()

with open(arguments.receipts, newline="", encoding="utf-8-sig") as file:
    rows = list(csv.DictReader(file))

book = Workbook()
sheet = book.active
sheet.title = "Claim"
sheet.append(["Date", "Purpose", "Amount"])
for row in rows:
    sheet.append([row["date"], row["purpose"], float(row["amount"])])
sheet.append(["Total", None, f"=SUM(C2:C{len(rows)})"])

for cell in (*sheet[1], *sheet[sheet.max_row]):
    cell.font = Font(bold=True)
for cell in sheet["C"][1:]:
    cell.number_format = "#,##0.00"
sheet.column_dimensions["A"].width = 12
sheet.column_dimensions["B"].width = 36
book.save(arguments.output)
total = sum(float(row["amount"]) for row in rows)
print(f"Wrote {arguments.output}: {len(rows)} receipts, total {total:.2f}")
