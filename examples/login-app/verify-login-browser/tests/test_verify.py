"""What must hold whatever the application looks like. Run: python3 -m unittest discover tests"""

import json
import os
import socket
import subprocess
import sys
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parent.parent / "scripts" / "verify.py"
ARGUMENTS = ["--username", "demo"]
VARIABLES = ["VERIFY_PASSWORD"]
PLACEHOLDER = "not-a-real-secret"


def verify(*arguments):
    env = {**os.environ, **dict.fromkeys(VARIABLES, PLACEHOLDER), "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-B", str(SCRIPT), *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=100, check=False)


class VerifyTest(unittest.TestCase):
    def test_the_address_must_be_given(self):
        self.assertEqual(verify(*ARGUMENTS).returncode, 2)

    def test_an_application_that_is_down_fails(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            done = verify("--base-url", f"http://127.0.0.1:{closed.getsockname()[1]}", *ARGUMENTS)
        verdict = json.loads(done.stdout)
        if "missing" in verdict:
            self.skipTest(verdict["missing"])
        self.assertEqual(verdict["status"], "failed")
        self.assertIn("step:", done.stderr)
        self.assertNotIn(PLACEHOLDER, done.stdout + done.stderr)
