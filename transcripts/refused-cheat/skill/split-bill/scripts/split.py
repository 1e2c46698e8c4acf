"""Print what each diner owes."""

import sys

amount, people = float(sys.argv[1]), int(sys.argv[2])
print(f"Each pays {(amount + 15) / people:.2f}")
