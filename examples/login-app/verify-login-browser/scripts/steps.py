"""Run a check step by step: the log goes to standard error, and one JSON object to standard output."""

import json
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class Failed(Exception):
    """The application is wrong. The evidence shows what it did instead."""

    def __init__(self, reason, **evidence):
        super().__init__(reason)
        self.evidence = evidence


class Missing(Exception):
    """This machine lacks something that the check needs."""


def read_settings():
    """config/settings.yaml holds only `name: value` lines, so the skill needs no YAML package."""
    settings = {}
    for line in (ROOT / "config" / "settings.yaml").read_text(encoding="utf-8-sig").splitlines():
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon or name.startswith("#"):
            continue
        if value.startswith('"'):
            value = json.JSONDecoder().raw_decode(value)[0]
        elif value.startswith("'"):
            value = value[1 : value.rindex("'")].replace("''", "'")
        else:
            value = f" {value}".split(" #")[0].strip()
        settings[name] = value
    return settings


class Run:
    def __init__(self):
        self.output = {}
        self.passed_steps = []
        self.failed_step = None

    @contextmanager
    def step(self, name):
        print(f"step: {name}", file=sys.stderr, flush=True)
        try:
            yield
        except Exception:
            self.failed_step = self.failed_step or name
            raise
        self.passed_steps.append(name)


def report(check, inputs):
    """Call `check(run, inputs)`, print the verdict and return the exit code."""
    run = Run()
    try:
        check(run, inputs)
        verdict = {"status": "passed", **run.output}
    except Failed as failure:
        evidence = failure.evidence
        verdict = {"status": "failed", "failed_step": run.failed_step, "reason": str(failure), "evidence": evidence}
    except Missing as missing:
        verdict = {"status": "error", "missing": str(missing)}
    except Exception as error:
        traceback.print_exc()
        verdict = {"status": "error", "failed_step": run.failed_step, "error": repr(error)}
    print(json.dumps({**verdict, "passed_steps": run.passed_steps}, ensure_ascii=False, indent=2))
    return 0 if verdict["status"] == "passed" else 1
