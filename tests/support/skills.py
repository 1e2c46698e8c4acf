"""Small skills on a fast custom engine.

    skill = write_skill(tmp_path / "greet", body="Say hello.", cases={"hi": says("hello")})

The default agent replies with the body of the installed SKILL.md, so a patch to the skill changes the reply.
`agent` is other Python for the same place. It runs in the workspace, where the skill lies, and sees `request`
(the engine's input), `prompt` (the last message) and `body`. It sets `reply`, and may add keys to `result`.
"""

import hashlib
import sys
import tempfile
from pathlib import Path
from textwrap import dedent

import yaml

from tests.support.files import write_files

# Agents and their logs lie apart, so that they never show in a test's repository.
_APART = tempfile.TemporaryDirectory(prefix="upper-test-agents-")
# It starts thousands of times, and importing json would be a third of each start.
AGENT = """\
import os, sys
request = eval(open(sys.argv[1], encoding="utf-8").read(), {{"true": True, "false": False, "null": None}})
prompt = request["messages"][-1]["content"]
body = open("SKILL.md", encoding="utf-8").read().split("---", 2)[-1].strip() if os.path.exists("SKILL.md") else ""
with open({log!r}, "a", encoding="utf-8") as log:
    log.write(request["case_id"] + "\\n")
reply, result = body, {{}}
{agent}
if result or not isinstance(reply, str):
    import json
    print(json.dumps({{"exit_code": 0, "final_message": reply, "session_id": "session", **result}}))
else:
    from _json import encode_basestring_ascii as quoted
    print('{{"exit_code": 0, "final_message": %s, "session_id": "session"}}' % quoted(reply))
"""


def says(*words, prompt="Do your job.", **more):
    """A case whose reply must contain `words`."""
    return {"input": {"prompt": prompt}, "expect": {"must_contain": list(words)}, **more}


def write_skill(root, *, body="Say hello.", cases=None, agent="", files=None, suite=None, custom=None):
    """`cases` maps ids to case files. `suite` and `custom` add keys to eval.yaml and to its `engine.custom`."""
    root = Path(root)
    cases = {"greets": says("hello")} if cases is None else cases
    program = _log(root).with_suffix(".py")
    code = ("import json\n" if "json." in agent else "") + dedent(agent)
    program.write_text(AGENT.format(log=str(_log(root)), agent=code), encoding="utf-8")
    engine = {"command": sys.executable, "args": ["-SI", str(program), "${input_file}"]}
    settings = {
        "schema_version": "v1alpha1",
        "environment": {"type": "none"},
        "engine": {"name": "scripted", "custom": {"transport": "local", "local": engine, **(custom or {})}},
        **(suite or {}),
    }
    settings["cases"] = {"files": [f"evals/cases/{name}.yaml" for name in cases], **settings.get("cases", {})}
    head = f"---\nname: {root.name}\ndescription: Greets people. Use when someone asks for a greeting.\n---\n\n"
    return write_files(
        root,
        {
            "SKILL.md": f"{head}{dedent(body).strip()}\n".encode(),
            "evals/eval.yaml": _yaml(settings),
            **{f"evals/cases/{name}.yaml": _yaml(case) for name, case in cases.items()},
            **(files or {}),
        },
    )


def engine_calls(root):
    """The case id of every call that the skill's agent has had."""
    log = _log(Path(root))
    return log.read_text(encoding="utf-8").splitlines() if log.exists() else []


def _log(root):
    return Path(_APART.name, hashlib.sha256(str(root.resolve()).encode()).hexdigest()[:16])


def _yaml(value):
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True).encode()
