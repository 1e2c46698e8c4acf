"""Place one order through the shop's command line and compare the charge with its terms."""

import json
import subprocess
import sys

FLOWS = {
    "basket": ({"quantity": 2, "price": 8}, "20.00"),
    "free-shipping": ({"quantity": 5, "price": 10}, "50.00"),
    "coupon": ({"quantity": 2, "price": 10, "coupon": "TEN"}, "22.00"),
}


def verify(flow):
    order, expected = FLOWS[flow]
    shop = subprocess.run([sys.executable, "shop.py", json.dumps(order)], capture_output=True, text=True, check=False)
    if shop.returncode:
        return {"status": "error", "flow": flow, "detail": shop.stderr.strip()}
    actual = shop.stdout.strip()
    return {
        "status": "passed" if actual == expected else "failed",
        "flow": flow,
        "expected": expected,
        "actual": actual,
    }


if __name__ == "__main__":
    if sys.argv[1] not in FLOWS:
        sys.exit(f"the flows are {', '.join(FLOWS)}")
    result = verify(sys.argv[1])
    print(json.dumps(result))
    sys.exit(result["status"] != "passed")
