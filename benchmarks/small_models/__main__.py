"""Let a small local model repair toy skills, as both the fixer and the tested model."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import yaml

from benchmarks.repair.runner import Settings, claim, score_once
from benchmarks.repair.task import Fault, Task, TaskCase
from upper.models.protocol import Message, Request
from upper.models.select import open_model
from upper.skill.snapshot import Snapshot

SKILLS = Path(__file__).with_name("skills.yaml")
VISIBLE_CASES = 2


class ToyTask(Task):
    body: str

    def shipped(self) -> Snapshot:
        head = f"---\nname: {self.name}\ndescription: {json.dumps(self.body)}\n---\n\n"
        return Snapshot.of_texts({"SKILL.md": f"{head}{self.body}\n"})


def toy_task(name: str, skill: dict[str, Any]) -> ToyTask:
    cases = [TaskCase(prompt=request, **skill["check"]) for request in skill["requests"]]
    named = [(f"request-{number}", case) for number, case in enumerate(cases, 1)]
    return ToyTask(
        name=name,
        engine="prompt",
        body=skill["body"],
        faults=[Fault(cause="instructions", what="A rule of format is missing.")],
        visible=dict(named[:VISIBLE_CASES]),
        hidden=dict(named[VISIBLE_CASES:]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.small_models", description=__doc__)
    parser.add_argument("model", help="such as local/HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("output", type=Path)
    parser.add_argument("--use", choices=["score", "practice"], default="score")
    given = parser.parse_args()
    settings = Settings(fixer=given.model, max_runs=40)
    claim(given.output, settings)
    # Loading the model is no part of a repair's time.
    open_model(given.model).complete(Request("", [Message(role="user", content="Hello")], max_tokens=1))
    for name, skill in yaml.safe_load(SKILLS.read_bytes())[given.use].items():
        started = time.monotonic()
        score = score_once(toy_task(name, skill), "upper", settings, given.output)
        print(f"{time.monotonic() - started:4.0f} s  {score.model_dump_json()}", flush=True)


if __name__ == "__main__":
    main()
