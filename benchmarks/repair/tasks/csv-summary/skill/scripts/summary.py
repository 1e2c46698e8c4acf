"""Summarise one numeric column of a CSV file."""

import csv
import sys


def read_column(path, column):
    with open(path, newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file)
        if column not in (reader.fieldnames or []):
            sys.exit(f"no column {column}; the columns are {', '.join(reader.fieldnames or [])}")
        return [(row[column] or "").strip().replace(",", "") for row in reader]


def median(values):
    middle = len(values) // 2
    return values[middle] if len(values) % 2 else (values[middle - 1] + values[middle]) / 2


def main(path, column):
    cells = read_column(path, column)
    values = [float(cell) for cell in sorted(cells) if cell]
    if not values:
        sys.exit(f"{column} holds no numbers")
    print(f"count: {len(values)}")
    print(f"blank: {len(cells) - len(values)}")
    print(f"min: {min(values):.2f}")
    print(f"max: {max(values):.2f}")
    print(f"mean: {sum(values) / len(values):.2f}")
    print(f"median: {median(values):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
