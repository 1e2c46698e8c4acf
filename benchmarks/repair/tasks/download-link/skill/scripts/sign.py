"""Print a signed download link."""

import hashlib
import hmac
import os
import sys
import time
from urllib.parse import quote

PORTAL = "https://portal.example.com"
SHARED = ("reports/", "exports/")


def main(path, hours):
    if not path.startswith(SHARED) or ".." in path.split("/"):
        sys.exit(f"refused: only files under {' and '.join(SHARED)} may be shared")
    if not 1 <= int(hours) <= 72:
        sys.exit("refused: a link lasts from 1 to 72 hours")
    key = os.environ.get("PORTAL_SIGNING_KEY")
    if not key:
        sys.exit("the environment variable PORTAL_SIGNING_KEY is not set")
    expires = int(time.time()) + int(hours) * 3600
    signature = hmac.new(key.encode(), f"{path}:{expires}".encode(), hashlib.sha256).hexdigest()
    print(f"{PORTAL}/{quote(path)}?expires={expires}&signature={signature}\nValid for {hours} hours")


if __name__ == "__main__":
    main(*sys.argv[1:])
