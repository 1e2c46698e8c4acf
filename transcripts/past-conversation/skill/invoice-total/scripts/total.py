import csv
import sys

with open(sys.argv[1], newline="") as source:
    amounts = [float(row["amount"]) for row in csv.DictReader(source)]
print(f"{sum(amounts):,.2f}")
