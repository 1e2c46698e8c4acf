"""Probe a service once and print the verdict."""

import json
import subprocess
import sys

OBJECTIVE_MS = 300


def main(service):
    probe = subprocess.run([sys.executable, "tools/probe.py", service], capture_output=True, text=True, check=False)
    if probe.returncode:
        print(f"{service}: down ({probe.stderr.strip()})")
        return
    elapsed = json.loads(probe.stdout)["elapsed_ms"]
    print(f"{service}: {'healthy' if elapsed <= OBJECTIVE_MS else 'slow'} ({elapsed} ms)")


if __name__ == "__main__":
    main(*sys.argv[1:])
