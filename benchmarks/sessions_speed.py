"""Time `upper sessions` on generated stores, start-up included.

The target is at most 5 s and 150 MB for 2,000 conversations of 400 KB. Every one of them uses the skill, so none can be
passed over. One conversation of 200 MB is then listed and rebuilt.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SKILL = "---\nname: ledger\ndescription: Use when adding up a ledger.\n---\nRun `python3 scripts/total.py FILE`.\n"
TIME = "2026-01-02T03:04:05.000Z"
OUTPUT = 'Row 17: "Desk", 1,200.00 €, paid\n' * 80
STEPS_IN_A_TURN = 6
REBUILD = "import pathlib, upper.sessions.incident as i; i.rebuild_incident(pathlib.Path('ledger'), 'last')"


def steps() -> Iterator[tuple[str, bool]]:
    """The commands of one turn, and whether each fails."""
    for number in range(STEPS_IN_A_TURN - 1):
        yield f"grep -n amount data/{number}.csv | head -80", False
    yield "python3 /skills/ledger/scripts/total.py march.csv", True


def claude_turn() -> Iterator[dict[str, object]]:
    """As in the real files, each output is stored twice, and bookkeeping lies between the messages."""
    shared = {"parentUuid": "0" * 36, "uuid": "1" * 36, "timestamp": TIME, "cwd": "/project", "gitBranch": "main"}
    yield {**shared, "type": "user", "origin": {"kind": "human"}, "message": {"content": "Add up march.csv"}}
    loaded = f"Base directory for this skill: /skills/ledger\n\n{SKILL}"
    yield {**shared, "type": "user", "isMeta": True, "message": {"content": loaded}}
    for command, fails in steps():
        call = {"type": "tool_use", "id": "call", "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": "call", "content": OUTPUT, "is_error": fails}
        yield {"type": "api-request", "blobs": ["2" * 64] * 16}
        yield {**shared, "type": "assistant", "message": {"content": [call]}}
        yield {**shared, "type": "user", "message": {"content": [result]}, "toolUseResult": {"stdout": OUTPUT}}
    yield {**shared, "type": "assistant", "message": {"content": [{"type": "text", "text": "It is 4.50."}]}}


def codex_turn() -> Iterator[dict[str, object]]:
    def record(kind: str, **payload: object) -> dict[str, object]:
        return {"timestamp": TIME, "type": kind, "payload": payload}

    def item(kind: str, **fields: object) -> dict[str, object]:
        return record("event_msg", type="item_completed", item={"type": kind, **fields})

    yield record("turn_context", cwd="/project")
    yield item("UserMessage", content=[{"text": "Add up march.csv"}])
    yield item("CommandExecution", command=["cat", "/skills/ledger/SKILL.md"], aggregated_output=SKILL)
    for command, fails in steps():
        yield record("response_item", type="function_call", arguments=json.dumps({"cmd": command}))
        yield item("CommandExecution", command=["bash", "-c", command], aggregated_output=OUTPUT, exit_code=int(fails))
        yield record("response_item", type="function_call_output", output=OUTPUT)
        yield record("event_msg", type="token_count", info={"limits": ["3" * 64] * 10})
    yield item("AgentMessage", content=[{"text": "It is 4.50."}])


def write_conversation(path: Path, turn: Iterator[dict[str, object]], size: int) -> None:
    """The turn is repeated, and cut off at `size`, as if the last line were half written."""
    data = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in turn).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(data[: size - file.tell()])


def measure(label: str, home: Path, *arguments: str) -> bytes:
    started = time.monotonic()
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    with subprocess.Popen([sys.executable, *arguments], cwd=home.parent, env=env, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{label}: the command failed")
    seconds, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    print(f"{label}: {seconds:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB")
    return output


def measure_listing(label: str, home: Path, expected: int) -> None:
    listed = json.loads(measure(label, home, "-m", "upper", "sessions", "ledger", "--json"))["sessions"]
    troubled = [session for session in listed if session["signals"]]
    if len(troubled) != expected:
        raise SystemExit(f"{label}: {len(troubled)} conversations with a failed script were listed, not {expected}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=2000)
    count = parser.parse_args().conversations
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ledger/scripts").mkdir(parents=True)
        (folder / "ledger/SKILL.md").write_text(SKILL)
        (folder / "ledger/scripts/total.py").touch()
        for number in range(count):
            if number % 2:
                write_conversation(folder / f"many/.claude/projects/p/{number}.jsonl", claude_turn(), 400_000)
            else:
                write_conversation(folder / f"many/.codex/sessions/rollout-{number}.jsonl", codex_turn(), 400_000)
        measure_listing(f"{count} conversations of 400 KB", folder / "many", count)
        write_conversation(folder / "large/.claude/projects/p/large.jsonl", claude_turn(), 200_000_000)
        measure_listing("One of 200 MB, listed", folder / "large", 1)
        measure("One of 200 MB, rebuilt", folder / "large", "-c", REBUILD)


if __name__ == "__main__":
    main()
