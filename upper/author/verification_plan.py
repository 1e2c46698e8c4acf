"""What differs from one verification skill to the next, and the files that follow from it."""

import json
import re
import shlex
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from upper.author.scaffold import FIRST_VERSION, as_yaml, from_template, skill_text
from upper.skill.snapshot import Snapshot

BROKEN_APP = "evals/fixtures/broken_app.py"
PLACEHOLDER = "not-a-real-secret"
PLAYWRIGHT = "playwright==1.66.1"
_ADDRESS = re.compile(r"https?://[!#-&(-;=?-_a-~]+|\b(?:localhost|\d+(?:\.\d+){3}):\d+[!#-&(-;=?-_a-~]*")
_NAME = r"^[a-z][a-z0-9_]*$"
Kind = Literal["string", "integer", "number", "boolean"]


class PlannedInput(BaseModel):
    name: str = Field(pattern=_NAME)
    type: Kind = "string"
    description: str
    example: str = Field("", description="A valid value. Empty for a secret.")
    value: str = Field("", description="The value that the request gives, if it gives one. Empty for a secret.")
    secret: bool = False

    @property
    def variable(self) -> str:
        return f"VERIFY_{self.name.upper()}"

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"


class PlannedOutput(BaseModel):
    name: str = Field(pattern=_NAME)
    type: Kind = "string"
    description: str


class Setting(BaseModel):
    name: str = Field(pattern=_NAME)
    value: str


class Plan(BaseModel):
    description: str = Field(description="What the skill checks, and when to use it. At most 1,024 characters.")
    summary: str = Field(description="Markdown: the steps, what they change and clean up, and what was assumed.")
    inputs: list[PlannedInput] = Field([], description="Besides base_url.")
    outputs: list[PlannedOutput] = Field([], description="What the script puts in run.output.")
    settings: list[Setting] = []
    submits: bool = Field(False, description="Whether a step needs a POST, PUT, PATCH or DELETE to succeed.")
    script: str = Field(description="The whole of scripts/verify.py.")

    @property
    def stand_in_inputs(self) -> dict[str, str]:
        return {item.name: PLACEHOLDER if item.secret else item.example for item in self.inputs}


@dataclass(frozen=True)
class Target:
    """The application that a request names."""

    name: str
    request: str
    browser: bool

    @property
    def address(self) -> tuple[str, str] | None:
        """Origin and path, without any user name or password."""
        if not (found := _ADDRESS.search(self.request)):
            return None
        text = found[0].rstrip(".,;:!?)>]")
        try:
            parts = urlsplit(text if "://" in text else f"http://{text}")
        except ValueError:
            return None
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", parts.path or "/"

    @property
    def helper(self) -> str:
        return "browser.py" if self.browser else "web.py"


def starter_plan(target: Target) -> Plan:
    """Works as it is, and claims no more than it does."""
    wanted = f"\n\nIt is meant to grow into this check: {target.request}" if target.request else ""
    return Plan(
        description=f"Checks that a page of a running application loads. Use when asked to run {target.name}.",
        summary="This starter checks only that one page loads and shows `expected_text`. It changes nothing. "
        f"Add further steps to `scripts/verify.py`, and then say here what they check.{wanted}",
        settings=[
            Setting(name="page_path", value=target.address[1] if target.address else "/"),
            Setting(name="expected_text", value=""),
        ],
        script=from_template("verify.py", browser=target.browser),
    )


def skill_files(target: Target, plan: Plan) -> Snapshot:
    plain = [item for item in plan.inputs if not item.secret]
    usage = " ".join(["--base-url URL", *(f"{item.flag} {item.name.upper()}" for item in plain)])
    body = from_template("verification.md", name=target.name, plan=plan, browser=target.browser, usage=usage)
    settings = {"timeout_seconds": "10", **{item.name: item.value for item in plan.settings}}
    lines = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in settings.items())
    texts = {
        "SKILL.md": skill_text(_frontmatter(target, plan), body),
        "manifest.json": json.dumps(_manifest(target), indent=2) + "\n",
        ".gitignore": "artifacts/\n__pycache__/\n",
        "artifacts/.gitignore": "*\n",
        "config/settings.yaml": f"# One `name: value` a line. Addresses and secrets are inputs, not settings.\n{lines}",
        "scripts/steps.py": from_template("steps.py"),
        f"scripts/{target.helper}": from_template(target.helper),
        "tests/test_verify.py": from_template(
            "test_verify.py",
            arguments=[part for item in plain for part in (item.flag, item.example)],
            variables=[item.variable for item in plan.inputs if item.secret],
            placeholder=PLACEHOLDER,
        ),
        **({"requirements.txt": f"{PLAYWRIGHT}\n"} if target.browser else {}),
        **_suite(target, plan),
    }
    return Snapshot.of_texts(texts).with_text("scripts/verify.py", plan.script.strip() + "\n")


def _frontmatter(target: Target, plan: Plan) -> dict[str, Any]:
    example = target.address[0] if target.address else "http://localhost:8000"
    inputs = {"base_url": _entry("string", "Where the application runs.", example=example)}
    for item in plan.inputs:
        source = {"secret": True, "env": item.variable} if item.secret else {"example": item.example}
        inputs[item.name] = _entry(item.type, item.description, **source)
    outputs = {
        "status": _entry("string", "passed, failed or error.", example="passed"),
        "passed_steps": _entry("array", "The steps that held, in order."),
        **{item.name: {"type": item.type, "description": item.description} for item in plan.outputs},
    }
    return {
        "name": target.name,
        "description": " ".join(plan.description.split()),
        "metadata": {"kind": "verification", "version": FIRST_VERSION},
        "input": inputs,
        "output": outputs,
    }


def _entry(kind: str, description: str, **more: Any) -> dict[str, Any]:
    return {"type": kind, "required": True, "description": description, **more}


def _manifest(target: Target) -> dict[str, Any]:
    return {
        "name": target.name,
        "version": FIRST_VERSION,
        "entrypoint": "scripts/verify.py",
        "dependencies": {"python": [PLAYWRIGHT]} if target.browser else {},
        "permissions": ["network", *(["filesystem"] if target.browser else [])],
    }


def _suite(target: Target, plan: Plan) -> dict[str, str]:
    address = f"${{VERIFY_BASE_URL:-{target.address[0]}}}" if target.address else "${VERIFY_BASE_URL}"
    real = {item.name: item.value or f"${{{item.variable}}}" for item in plan.inputs if not item.secret}
    cases = {"working-application": _case("Passes the real application", {"base_url": address, **real}, "passed")}
    broken = {"error": "answers 500", "empty": "answers with nothing"}
    broken |= {"refusing": "refuses what is submitted"} if plan.submits else {}
    for mode, fault in broken.items():
        fallback = shlex.quote(target.address[0]) if target.address else ""
        upstream = f" ${{VERIFY_BASE_URL:-{fallback}}}" if mode == "refusing" else ""
        inputs = {"serve": f"python3 broken_app.py {mode}{upstream}", "base_url": "${APP_URL}", **plan.stand_in_inputs}
        case = _case(f"Fails an application that {fault}", inputs, "failed")
        cases[f"broken-{mode}"] = {**case, "context": {"repo_fixture": "evals/fixtures"}}
    files = {f"evals/cases/{name}.yaml": as_yaml({"id": name, **case}) for name, case in cases.items()}
    main = {
        "schema_version": "v1alpha1",
        "environment": {"type": "none"},
        "engine": {"name": "verify"},
        "cases": {"files": list(files), "defaults": {"timeout_seconds": 120}},
    }
    note = "# working-application needs the application to be running; VERIFY_BASE_URL says where.\n"
    return {"evals/eval.yaml": note + as_yaml(main), BROKEN_APP: from_template("broken_app.py"), **files}


def _case(title: str, inputs: dict[str, str], status: str) -> dict[str, Any]:
    rule = {"output_matches": {"all": [rf'^\{{\s*"status": "{status}"']}}
    return {"title": title, "input": {"prompt": as_yaml(inputs)}, "judge": {"type": "rule_based", "success": [rule]}}
