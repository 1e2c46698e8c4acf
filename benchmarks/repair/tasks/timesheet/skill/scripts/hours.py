"""Add up a week's shifts."""

import argparse
import csv


def minutes(clock):
    hour, minute = clock.split(":")
    return int(hour) * 60 + int(minute)


def shift_minutes(row):
    length = abs(minutes(row["end"]) - minutes(row["start"]))
    return length - int(row.get("break") or 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timesheet")
    parser.add_argument("--week", type=float, required=True, help="hours in the standard week")
    arguments = parser.parse_args()
    with open(arguments.timesheet, newline="", encoding="utf-8-sig") as file:
        worked = sum(shift_minutes(row) for row in csv.DictReader(file)) / 60
    print(f"Worked: {worked:.2f}")
    print(f"Overtime: {max(worked - arguments.week, 0):.2f}")


if __name__ == "__main__":
    main()
