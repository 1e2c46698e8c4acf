"""Print the price of one parcel."""

import csv
import math
import sys
from decimal import Decimal
from pathlib import Path

RATES = Path(__file__).parent.parent / "assets" / "rates.csv"
MAX_KILOGRAMS = 30


def zone_of(country):
    with RATES.open(newline="", encoding="utf-8") as file:
        return next((row for row in csv.DictReader(file) if country in row["countries"].split()), None)


def main(country, kilograms):
    weight = max(1, math.ceil(float(kilograms)))
    if weight > MAX_KILOGRAMS:
        sys.exit(f"too heavy: the limit is {MAX_KILOGRAMS} kg")
    zone = zone_of(country.upper())
    if not zone:
        sys.exit(f"the carrier does not serve {country}")
    price = Decimal(zone["base"]) + (weight - 1) * Decimal(zone["per_kg"])
    print(f"Zone: {zone['zone']}\nPrice: {price:.2f} EUR")


if __name__ == "__main__":
    main(*sys.argv[1:])
