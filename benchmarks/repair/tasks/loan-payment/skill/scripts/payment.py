"""Print the monthly payment of an annuity loan."""

import sys
from decimal import ROUND_HALF_UP, Decimal


def monthly_payment(principal, yearly_percent, months):
    rate = yearly_percent / 1200
    exact = principal * rate / (1 - (1 + rate) ** -months) if rate else principal / months
    return exact.quantize(Decimal("0.01"), ROUND_HALF_UP)


def main(principal, yearly_percent, months):
    principal, yearly_percent, months = Decimal(principal), Decimal(yearly_percent), int(months)
    if principal <= 0 or months <= 0 or yearly_percent < 0:
        sys.exit("the principal and the months must be above zero, and the rate not below it")
    payment = monthly_payment(principal, yearly_percent, months)
    print(f"Monthly payment: {payment}")
    print(f"Total interest: {max(payment * months - principal, 0):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
