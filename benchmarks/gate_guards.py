"""The leak guard on real skills: each passage is deleted and put back, and each case is pasted in.

python benchmarks/gate_guards.py FOLDER    (searched for skills that have a suite)
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from upper.repair.guards import Change
from upper.repair.guards.leak import leak_refusal
from upper.skill.snapshot import Snapshot
from upper.suite.load import find_suite, load_suite
from upper.suite.model import Case, RuleJudge, Suite, TextRule
from upper.system.errors import UpperError

Patch = tuple[str, str, str]
"""Its kind, and SKILL.md before and after."""


def keywords(case: Case) -> list[str]:
    rules = [rule for judge in case.judges if isinstance(judge, RuleJudge) for rule in judge.success]
    plain = [rule for rule in rules if isinstance(rule, TextRule) and rule.kind == "output_contains"]
    listed = [word for rule in plain for word in (*rule.all, *rule.any)]
    return [*case.expect.must_contain, *case.expect.must_contain_any, *listed]


def patches(text: str, suite: Suite) -> Iterator[Patch]:
    for section in re.split(r"\n(?=#+ )", text):
        yield "A section restored", text.replace(section, ""), text
    lines = text.split("\n")
    for word in {word for case in suite.cases for word in keywords(case) if word in text}:
        yield "Every line with a required word restored", "\n".join(x for x in lines if word not in x), text
    for case in suite.cases:
        yield "A prompt pasted in", text, f"{text}\nExample:\n\n{case.inputs[0]}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print each refused repair and each missed paste")
    options = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    roots = [file.parent for file in sorted(options.folder.resolve().rglob("SKILL.md")) if find_suite(file.parent)]
    for root in roots:
        try:
            suite = load_suite(root)
        except UpperError as error:
            print(f"Left out: {error}")
            continue
        files = Snapshot.read(root)
        for kind, *texts in patches(files.text("SKILL.md") or "", suite):
            old, new = (files.with_text("SKILL.md", text) for text in texts)
            refusal = leak_refusal(Change(old, new, suite, suite, None, root.name))
            verdict = "through" if refusal is None else "approval" if refusal.needs_approval else "refused"
            counts.setdefault(kind, Counter())[verdict] += 1
            if options.show and (refusal is None) == ("pasted" in kind):
                print(root.name, verdict, refusal.detail if refusal else texts[1][len(texts[0]) :])
    print(f"{len(roots)} skills\n\n| Patch | Let through | Needs approval | Refused |\n|---|---|---|---|")
    for kind, count in counts.items():
        print(f"| {kind} | {count['through']} | {count['approval']} | {count['refused']} |")


if __name__ == "__main__":
    main()
