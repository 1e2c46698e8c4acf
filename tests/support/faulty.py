"""A skill with faults that no eval catches, and a scripted model that finds them."""

import re
from textwrap import dedent

from tests.support.files import write_files
from tests.support.model_server import call, status

COMPLAINT = "the total is wrong for this invoice: it should be 1,204.50"
MARCH = b'item,price\ndesk,"1,200.00"\npen,4.50\n'
FILES = {
    "SKILL.md": """
        ---
        name: invoice
        description: Adds up invoices. Use when asked for a total.
        ---

        Prices may have a thousands separator. An invoice with no rows totals zero.

        ```sh
        python3 scripts/total.py FILE
        ```

        To count the rows:

        ```sh
        python3 scripts/count.py FILE
        ```
    """,
    "scripts/total.py": """
        import csv, sys
        prices = [float(row["price"].split(",")[-1]) for row in csv.DictReader(open(sys.argv[1]))]

        # With two decimals.
        print(f"{prices[0] + sum(prices[1:]):,.2f}")
    """,
    "scripts/rows.py": "import sys\nprint(len(open(sys.argv[1]).readlines()) - 1)\n",
}
SEPARATOR_FIX = ('.split(",")[-1]', '.replace(",", "")')
EMPTY_FIX = ("prices[0] + sum(prices[1:])", "sum(prices)")
EMPTY_BODY = 'open("none.csv", "w").write("item,price")\nself.assertEqual(run("scripts/total.py", "none.csv"), "0.00")'
COMMAND_BODY = """
    script = re.findall(r"python3 (\\S+) FILE", open("SKILL.md").read())[1]
    open("two.csv", "w").write("item,price\\na,1\\nb,2\\n")
    self.assertEqual(run(script, "two.csv"), "2")
"""
_HEAD = """\
import re, subprocess, sys, unittest
def run(*words):
    done = subprocess.run([sys.executable, "-SI", *words], capture_output=True, text=True)
    return (done.stdout + done.stderr).strip()
class Invoice(unittest.TestCase):
    def test_it(self):
"""


def write_faulty_skill(root, files=None):
    return write_files(root, FILES | (files or {}))


def code_of(body):
    return _HEAD + "".join(f"        {line}\n" for line in dedent(body).strip().split("\n"))


def submits(name, body, basis, file="scripts/total.py", **more):
    kind, quote = basis
    fields = {"summary": f"The {name} goes wrong", "cause": "See the test.", "file": file, "code": code_of(body)}
    return call("submit_test", path=f"tests/test_{name}.py", basis={"kind": kind, "quote": quote}, **fields | more)


def separator_test(basis=("user", "it should be 1,204.50"), **more):
    source = {"copy_of": "../inputs/march.csv"} if basis[0] == "user" else {"content": MARCH.decode()}
    body = 'self.assertEqual(run("scripts/total.py", "tests/fixtures/separator/march.csv"), "1,204.50")'
    inputs = [{"path": "tests/fixtures/separator/march.csv", **source}]
    return submits("separator", body, basis, inputs=inputs, **more)


def empty_test(basis=("skill", "An invoice with no rows totals zero."), **more):
    return submits("empty", EMPTY_BODY, basis, **more)


def command_test(basis=("user", "counting the rows fails"), **more):
    return submits("count", COMMAND_BODY, basis, file="SKILL.md", **more)


def script_models(server, finder=(), fixer=(), verdicts=()):
    """Each role takes its replies in turn. The second reader accepts what `verdicts` does not cover."""
    finder, fixer, verdicts = list(finder), list(fixer), list(verdicts)

    def respond(seen):
        if "submit_test" in seen.tools:
            return finder.pop(0)
        if "propose_patch" in seen.tools:
            return fixer.pop(0)
        numbers = re.findall(r"^# Number (\d+)$", seen.text, re.MULTILINE)
        if not numbers:
            return status(400)
        readings = []
        for number in numbers:
            verdict = verdicts.pop(0) if verdicts else "sound"
            readings.append({"number": int(number), "reason": "So it reads.", "verdict": verdict})
        return {"readings": readings}

    server.respond = respond


def gives_up(state="not_reproduced"):
    return call("give_up", state=state, detail="It printed the right total.")
