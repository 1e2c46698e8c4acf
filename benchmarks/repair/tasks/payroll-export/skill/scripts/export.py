"""Print the bureau's records for a CSV of payments."""

import csv
import sys
from decimal import Decimal


def read_payments(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return [(int(row["staff_id"]), int(Decimal(row["amount"]) * 100)) for row in csv.DictReader(file)]


def main(path):
    payments = read_payments(path)
    for staff_id, cents in payments:
        print(f"P{staff_id:06}{cents:09}")
    print(f"T{len(payments):06}{sum(cents for _, cents in payments):09}")


if __name__ == "__main__":
    main(*sys.argv[1:])
