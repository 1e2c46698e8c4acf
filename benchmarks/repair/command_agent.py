"""An agent without a model: it runs the command that its skill documents, and replies with the output.

It knows nothing of any task. It loads the one installed skill if the frontmatter is valid, takes the first shell block,
fills each `<placeholder>` in turn with the request's `backticked` values, and runs that in the workspace. A path that
starts with `scripts/`, `references/` or `assets/` is the skill's.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

FRONTMATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
SHELL_BLOCK = re.compile(r"^ *```(?:sh|bash|shell)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PLACEHOLDER = re.compile(r"<[^<>\s]+>")
SKILL_PATH = re.compile(r"(?<![\w/.-])(?:\./)?(?=(?:scripts|references|assets)/)")


class CannotAct(Exception):
    pass


def load_skill() -> tuple[Path, str]:
    file = next(Path(".agents/skills").glob("*/SKILL.md"), None)
    text = file.read_text(encoding="utf-8-sig") if file else ""
    header = FRONTMATTER.match(text)
    try:
        fields = yaml.safe_load(header[1]) if header else None
    except yaml.YAMLError:
        fields = None
    if not (file and isinstance(fields, dict) and fields.get("name") and fields.get("description")):
        raise CannotAct("I have no skill for this request.")
    return file, text


def command_for(request: str, folder: Path, text: str) -> str:
    block = SHELL_BLOCK.search(text)
    if not block:
        raise CannotAct("The skill gives no command to run.")
    command = SKILL_PATH.sub(f"{folder}/", block[1].strip())
    names = list(dict.fromkeys(PLACEHOLDER.findall(command)))
    values = dict(zip(names, re.findall(r"`([^`]+)`", request), strict=False))
    if missing := [name for name in names if name not in values]:
        raise CannotAct(f"The request gives no value for {', '.join(missing)}.")
    return PLACEHOLDER.sub(lambda name: shlex.quote(values[name[0]]), command)


def tool_use(name: str, arguments: dict[str, str], output: str, failed: bool = False) -> list[dict[str, object]]:
    status = "error" if failed else "success"
    return [
        {"role": "tool_call", "tool_call": {"id": name, "name": name, "arguments": arguments}},
        {"role": "tool_result", "tool_result": {"call_id": name, "status": status, "content": output}},
    ]


def answer(request: str) -> dict[str, object]:
    transcript: list[dict[str, object]] = [{"role": "user", "content": request}]
    try:
        file, text = load_skill()
        transcript += tool_use("Read", {"file_path": str(file)}, text)
        command = command_for(request, file.parent, text)
        done = subprocess.run(["sh", "-c", command], capture_output=True, text=True, errors="replace", check=False)
        reply = (done.stdout + done.stderr).strip() or "The command printed nothing."
        transcript += tool_use("Bash", {"command": command}, reply, failed=done.returncode != 0)
    except CannotAct as reason:
        reply = str(reason)
    transcript.append({"role": "assistant", "content": reply})
    return {"exit_code": 0, "final_message": reply, "transcript": transcript}


if __name__ == "__main__":
    session = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    print(json.dumps(answer(session["messages"][-1]["content"])))
