"""List the migrations that an environment has not applied."""

import subprocess
import sys
from pathlib import Path


def applied(environment):
    try:
        done = subprocess.run(["schemactl", "applied", environment], capture_output=True, text=True, check=False)
    except FileNotFoundError:
        sys.exit("schemactl: command not found")
    if done.returncode:
        sys.exit(f"schemactl failed: {done.stderr.strip()}")
    return set(done.stdout.split())


def main(environment):
    done = applied(environment)
    pending = sorted(path.stem for path in Path("migrations").glob("*.sql") if path.stem not in done)
    print(f"{environment}: {len(pending)} pending" if pending else f"{environment}: up to date")
    for name in pending:
        print(f"- {name}")


if __name__ == "__main__":
    main(*sys.argv[1:])
