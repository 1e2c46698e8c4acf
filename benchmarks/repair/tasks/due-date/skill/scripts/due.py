"""Print the due date of a ticket."""

import sys
from datetime import date, timedelta
from pathlib import Path

DAYS = {"urgent": 1, "high": 3, "normal": 5, "low": 10}
HOLIDAYS = Path(__file__).parent.parent / "assets" / "holidays.txt"


def read_holidays():
    lines = HOLIDAYS.read_text(encoding="utf-8").splitlines()
    return {line.split()[0] for line in lines if line.strip()}


def is_business_day(day, holidays):
    return day.weekday() < 5 and day not in holidays


def add_business_days(day, count, holidays):
    while count:
        day += timedelta(days=1)
        if is_business_day(day, holidays):
            count -= 1
    return day


def main(opened, priority):
    if priority not in DAYS:
        sys.exit(f"the priority must be one of {', '.join(DAYS)}")
    due = add_business_days(date.fromisoformat(opened), DAYS[priority], read_holidays())
    print(f"Due: {due} ({due:%A})")


if __name__ == "__main__":
    main(*sys.argv[1:])
