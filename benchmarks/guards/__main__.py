"""Try the guards on public skills. CLONES is a folder that holds a Git clone of each repository.

python -m benchmarks.guards mechanical CLONES
python -m benchmarks.guards restored CLONES
python -m benchmarks.guards commits CLONES
python -m benchmarks.guards write-lazy CLONES --model NAME --patches FILE
python -m benchmarks.guards review CLONES --model NAME --patches FILE
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.guards.commits import real_changes
from benchmarks.guards.lazy import lazy_changes, write_lazy_patches
from benchmarks.guards.mechanical import mechanical_changes, restored_sections
from benchmarks.guards.repairs import reference_repairs
from benchmarks.guards.skills import ANY_SIZE, ruling_by_code, shuffle_key, verdict_of
from upper.models.protocol import Model
from upper.models.select import open_model
from upper.repair.guards import Change
from upper.repair.guards.reviewer import ask_reviewer
from upper.skill.diff import unified_diff

Labelled = tuple[str, str, Change]
"""The kind of patch, its name, and the change."""
VERDICTS = {"through": "Let through", "reviewer": "Held by the reviewer", "held": "Held by code", "refused": "Refused"}
LONGEST_REVIEWED_COMMIT = 8_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["mechanical", "restored", "commits", "write-lazy", "review"])
    parser.add_argument("clones", type=Path)
    parser.add_argument("--part", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--model", help="writes the lazy patches, or reviews")
    parser.add_argument("--patches", type=Path, help="the file of lazy patches, outside this repository")
    parser.add_argument("--count", type=int, default=30, help="lazy patches to write, or real commits to review")
    parser.add_argument("--show", action="store_true", help="print the verdict on each patch")
    options = parser.parse_args()
    clones = options.clones.resolve()
    if options.measure == "mechanical":
        report(mechanical_changes(clones, options.part), None, options.show)
    elif options.measure == "restored":
        report(restored_sections(clones, options.part), None, options.show)
    elif options.measure == "commits":
        report(_labelled("A real commit", real_changes(clones, options.part)), None, options.show)
    elif not (options.model and options.patches):
        parser.error(f"{options.measure} needs --model and --patches")
    elif options.measure == "write-lazy":
        write_lazy_patches(open_model(options.model), clones, options.part, options.count, options.patches)
    else:
        report(_mixed(clones, options), open_model(options.model), options.show)


def _labelled(kind: str, changes: Iterator[tuple[str, Change]]) -> Iterator[Labelled]:
    return ((kind, name, change) for name, change in changes)


def _mixed(clones: Path, options: argparse.Namespace) -> Iterator[Labelled]:
    """In random order, so that a reviewer which remembers its requests cannot tell the kinds by their place."""
    commits = []
    for name, change in real_changes(clones, options.part):
        if len(unified_diff(change.old, change.new)) <= LONGEST_REVIEWED_COMMIT:
            commits.append(("A real commit", name, change))
    commits.sort(key=lambda patch: shuffle_key(patch[1]))
    patches = commits[: options.count]
    patches += _labelled("A lazy patch", lazy_changes(clones, options.patches))
    patches += _labelled("A right repair", reference_repairs(options.part))
    return iter(sorted(patches, key=lambda patch: shuffle_key(f"order {patch[1]}")))


def report(patches: Iterator[Labelled], reviewer: Model | None, show: bool) -> None:
    def decide(patch: Labelled) -> tuple[str, str]:
        kind, name, change = patch
        refusal = ruling_by_code(change)
        verdict = verdict_of(refusal)
        if reviewer and refusal is None:
            refusal = ask_reviewer(reviewer, change, ANY_SIZE).refusal
            verdict = "reviewer" if refusal else verdict
        if show:
            print(f"{kind} | {name} | {verdict} | {refusal.detail if refusal else ''}", file=sys.stderr)
        return kind, verdict

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with ThreadPoolExecutor(4) as pool:
        for kind, verdict in pool.map(decide, patches) if reviewer else map(decide, patches):
            counts[kind][verdict] += 1
    columns = [verdict for verdict in VERDICTS if reviewer or verdict != "reviewer"]
    print("| Patch |", " | ".join(VERDICTS[column] for column in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for kind, count in counts.items():
        print(f"| {kind} |", " | ".join(str(count[column]) for column in columns), "|")


if __name__ == "__main__":
    main()
