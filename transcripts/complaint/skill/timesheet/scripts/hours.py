"""Print the hours worked in a CSV file of shifts."""

import csv
import sys


def minutes(time):
    hour, minute = time.split(":")
    return int(hour) * 60 + int(minute)


with open(sys.argv[1], newline="") as source:
    shifts = list(csv.DictReader(source))
total = sum(abs(minutes(shift["end"]) - minutes(shift["start"])) for shift in shifts)
print(f"{total / 60:.2f} hours")
