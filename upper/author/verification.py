"""Have a model write a verification skill, and check what it wrote by running it."""

import os
import re
import sys
from collections.abc import Sequence
from http.client import HTTPException
from urllib.request import urlopen

from upper.author.scaffold import from_template, lint_errors
from upper.author.verification_plan import BROKEN_APP, Plan, Target, skill_files, starter_plan
from upper.models.protocol import Model
from upper.models.structured import ask
from upper.skill.snapshot import Snapshot
from upper.skill.verification.run import DEFAULT_TIMEOUT, run_verification
from upper.skill.verification.serve import serving
from upper.system.errors import UpperError
from upper.system.events import Notice, emit, warn
from upper.system.files import scratch_dir
from upper.system.prompts import render
from upper.system.sandbox import confine
from upper.system.secrets import is_secret_name, without_secrets

ATTEMPTS = 3
_PAGE_BYTES = 200_000
_FETCH_SECONDS = 10
_HOST = re.compile(r"https?://[\w\[][^\s\"']*")
_OWN_CLIENT = re.compile(
    r"^\s*(?:import|from)\s+(requests|httpx|urllib\.request|http\.client|socket|subprocess)\b", re.M
)


def write_verification(model: Model, target: Target) -> Snapshot | None:
    """None if none of its attempts passed the checks."""
    context = {
        "target": target,
        "page": _first_page(target),
        "helpers": {name: from_template(name) for name in ("steps.py", target.helper)},
        "starter": starter_plan(target).script,
    }
    previous, problems = "", list[str]()
    for _ in range(ATTEMPTS):
        prompt = render("author/verification", **context, previous=previous, problems=problems)
        plan = ask(model, render("author/new_system"), prompt, Plan)
        plan.inputs = [item for item in plan.inputs if item.name != "base_url"]
        files = skill_files(target, plan)
        if not (problems := _plan_problems(plan) + lint_errors(target.name, files) or _run_problems(plan, files)):
            return files
        previous = plan.model_dump_json(indent=1)
    warn(f"What {model.name} wrote did not pass the checks: {'; '.join(problems)}")
    return None


def _first_page(target: Target) -> str | None:
    """The model would otherwise have to guess every field and selector."""
    if not target.address:
        return None
    url = "".join(target.address)
    emit(Notice(f"Reading {url}"))
    try:
        with urlopen(url, timeout=_FETCH_SECONDS) as response:
            page: str = response.read(_PAGE_BYTES).decode(errors="replace")
    except (OSError, ValueError, HTTPException) as error:
        warn(f"{url} could not be read ({error}), so the skill rests on the request alone.")
        return None
    return re.sub(r"(?is)<(style|svg)\b.*?</\1>", "", page)


def _plan_problems(plan: Plan) -> list[str]:
    texts = [plan.script, *(setting.value for setting in plan.settings)]
    problems = [f"the address {found} is fixed; build on base_url" for text in texts for found in _HOST.findall(text)]
    problems += [
        f"do not use {name}: the helper gives timeouts and evidence" for name in _OWN_CLIENT.findall(plan.script)
    ]
    problems += [f"the input {i.name} must be a secret" for i in plan.inputs if is_secret_name(i.name) and not i.secret]
    problems += [f"the input {i.name} needs an example" for i in plan.inputs if not (i.secret or i.example)]
    problems += [f"an input cannot be named {item.name}" for item in plan.inputs if item.name == "serve"]
    if "run.step(" not in plan.script:
        problems.append("every action must be inside `with run.step(...)`")
    return problems


def _run_problems(plan: Plan, files: Snapshot) -> list[str]:
    """The script runs confined, without the user's credentials, against two broken applications."""
    problems = []
    with scratch_dir() as scratch:
        files.write(root := scratch / "skill")

        def confined(argv: Sequence[str]) -> list[str]:
            return confine(argv, writable=[root])

        for mode, answers in (("error", "500"), ("empty", "200 and no content")):
            with serving([sys.executable, BROKEN_APP, mode], root, without_secrets(os.environ)) as env:
                given = {"base_url": env["APP_URL"], **plan.stand_in_inputs}
                try:
                    verdict = run_verification(root, given, env, DEFAULT_TIMEOUT, confined)
                except UpperError as error:
                    return [error.message]
            if verdict.missing:
                warn(f"The script has not been run: {verdict.missing}")
                return []
            if verdict.status != "failed":
                seen = f"{verdict.report} {verdict.log[-1000:]}"
                problems.append(f"it must report `failed` when every request gets {answers}, but gave {seen}")
    return problems
