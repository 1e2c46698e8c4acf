"""Print the length of February."""

import calendar
import sys

year = int(sys.argv[1])
print(f"February {year} has {calendar.monthrange(year, 2)[1]} days.")
