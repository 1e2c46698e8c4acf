"""Count the tokens that a model judge is sent for one trial, on real suites.

The agent is scripted: it loads the skill and gives a reply of a fixed length. So this measures what upper puts around
an answer, and says nothing of how well a model grades.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT))

from tests.support.model_server import API_KEY, ModelServer, Seen, call  # noqa: E402
from upper.evaluate.subject import Subject, load_subject  # noqa: E402
from upper.suite.model import AgentJudge  # noqa: E402
from upper.system.errors import UpperError  # noqa: E402
from upper.system.text import estimated_tokens  # noqa: E402

SENTENCE = "This sentence stands in for one line of an answer.\n"
REPLY = SENTENCE * 40
REPORT = SENTENCE.replace("an answer", "a document") * 80
CASES_PER_SUITE = 3


def judged_cases(subject: Subject) -> list[str]:
    """The cases that go to a model judge, and run none of the suite's own code."""
    if subject.suite.settings.environment.setup_steps or "requirements.txt" in subject.files:
        return []
    found = []
    for case in subject.suite.cases:
        only_a_model = len(case.judges) == 1 and isinstance(case.judges[0], AgentJudge)
        if only_a_model and case.prompt and not case.mcp_servers:
            found.append(case.id)
    return found[:CASES_PER_SUITE]


def respond(seen: Seen, skill: str, writes_a_file: bool) -> object:
    if seen.model == "judge":
        ids = dict.fromkeys(re.findall(r"(?m)^(criterion-\d+): ", seen.text.rpartition("## Criteria")[2]))
        return {"results": [{"criterion_id": name, "evidence": "Scripted.", "passed": True} for name in ids]}
    steps = [call("Skill", skill=skill)]
    if writes_a_file:
        steps.append(call("Write", file_path="answer.md", content=REPORT))
    taken = sum(message["role"] == "assistant" for message in seen.messages)
    return steps[taken] if taken < len(steps) else REPLY


def judge_requests(code: Path, subject: Subject, writes_a_file: bool) -> list[int]:
    """Run the suite with the upper in `code`, and return the size of each request to the judge."""
    with ModelServer() as server, tempfile.TemporaryDirectory() as scratch:
        server.respond = lambda seen: respond(seen, subject.skill.name, writes_a_file)
        skill = shutil.copytree(subject.home, Path(scratch, "skills", subject.home.name))
        command = [sys.executable, "-m", "upper", "run", str(skill), "--engine", "builtin"]
        command += ["--model", "openai/agent", "--judge-model", "openai/judge"]
        for case in judged_cases(subject):
            command += ["--include-case-name", case]
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "PYTHONPATH": str(code)}
        env |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": API_KEY}
        subprocess.run(command, cwd=scratch, env=env, capture_output=True, check=False)
    sizes = []
    for seen in server.requests:
        if seen.model == "judge":
            sizes.append(estimated_tokens(seen.text + json.dumps(seen.schema or "")))
    return sizes


def suites_in(folder: Path) -> list[Subject]:
    subjects = []
    for path in sorted(folder.rglob("SKILL.md")):
        try:
            subject = load_subject(path.parent.resolve())
        except UpperError:
            continue
        if judged_cases(subject):
            subjects.append(subject)
    return subjects


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds skills with suites, at any depth")
    parser.add_argument("--before", type=Path, help="a checkout of an earlier upper, to compare with")
    arguments = parser.parse_args()
    versions = {"now": CHECKOUT}
    if arguments.before:
        versions = {"before": arguments.before.resolve(), **versions}
    subjects = suites_in(arguments.folder)
    print("| The agent | upper | Suites | Trials | Mean | Median |\n|---|---|---|---|---|---|")
    for behaviour, writes_a_file in (("replies", False), ("writes a file and replies", True)):
        for name, code in versions.items():
            by_suite = [judge_requests(code, subject, writes_a_file) for subject in subjects]
            sizes = [size for suite in by_suite for size in suite]
            figures = f"{statistics.fmean(sizes):,.0f} | {statistics.median(sizes):,.0f}"
            print(f"| {behaviour} | {name} | {sum(map(bool, by_suite))} | {len(sizes)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
