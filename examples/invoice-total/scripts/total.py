#!/usr/bin/env python3
"""Print the subtotal, tax and total of an invoice."""

import argparse
import csv
import sys
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation


def cents(amount):
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def line_amount(row):
    quantity = int(row["quantity"])
    price = Decimal(row["unit_price"])
    discount = Decimal(row.get("discount") or 0) / 100
    return cents(quantity * price - price * discount)


def read_lines(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        for number, row in enumerate(csv.DictReader(file), start=2):
            try:
                yield line_amount(row)
            except (KeyError, TypeError, ValueError, InvalidOperation):
                sys.exit(f"{path}:{number}: quantity, unit_price or discount is missing or not a number")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("invoice")
    parser.add_argument("--tax", type=Decimal, default=Decimal(0), help="percent")
    arguments = parser.parse_args()
    subtotal = cents(sum(read_lines(arguments.invoice), Decimal(0)))
    tax = cents(subtotal * arguments.tax / 100)
    print(f"Subtotal: {subtotal}\nTax: {tax}\nTotal: {subtotal + tax}")


if __name__ == "__main__":
    main()
