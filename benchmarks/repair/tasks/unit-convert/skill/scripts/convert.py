"""Convert an amount between two units of the same kind."""

import sys

KINDS = {
    "length": {"mm": 0.001, "cm": 0.01, "m": 1, "km": 1000, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    "mass": {"g": 1, "kg": 1000, "oz": 28.349523125, "lb": 453.59237},
    "volume": {"ml": 1, "l": 1000, "gal": 3785.411784},
}


def kind_of(unit):
    for kind, units in KINDS.items():
        if unit in units:
            return kind
    return sys.exit(f"unknown unit {unit}")


def main(amount, source, target):
    kind = kind_of(source)
    if kind != kind_of(target):
        sys.exit(f"cannot convert {kind} to {kind_of(target)}")
    result = float(amount) * KINDS[kind][source] / KINDS[kind][target]
    print(f"{amount} {source} = {result:.3f} {target}")


if __name__ == "__main__":
    main(*sys.argv[1:])
