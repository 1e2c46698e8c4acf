"""Train each method on Banking77, score its skill once on messages that it never saw, and print the table.

python -m benchmarks.banking DATA OUT [METHOD...] --fixer openai/NAME --tested-url URL --tested-model NAME

DATA holds Banking77's train.csv and test.csv. A method whose result is in OUT is not run again.
"""

import argparse
import json
import math
from pathlib import Path
from statistics import mean, stdev

from benchmarks.banking.data import INTENTS, sample
from benchmarks.banking.methods import METHODS, Job
from benchmarks.banking.tested import TestedModel

TRAINING_EACH = 12
TEST_EACH = 20


def train_and_score(method: str, options: argparse.Namespace) -> None:
    folder = options.out.resolve() / method
    folder.mkdir(parents=True, exist_ok=True)
    intents = INTENTS[options.intents]
    tested = TestedModel(options.tested_url, options.tested_model, intents, options.at_once)
    trained = folder / "trained.json"
    if not trained.exists():
        items = sample(options.data / "train.csv", intents, TRAINING_EACH)
        job = Job(items, tested, options.fixer, options.max_runs, folder, options.skillopt, options.upper_settings)
        skill, tokens = METHODS[method](job)
        trained.write_text(json.dumps({"skill": skill, "runs": tested.runs, "tokens": tokens}))
    result = json.loads(trained.read_text())
    test = sample(options.data / "test.csv", intents, TEST_EACH)
    answers = tested.classify_all(result["skill"], test)
    result["right"] = [answer == item.intent for answer, item in zip(answers, test, strict=True)]
    (folder / "scored.json").write_text(json.dumps(result))


def difference(ours: list[bool], theirs: list[bool]) -> str:
    """Return our lead in points, with a 95% interval over the paired items."""
    leads = [100 * (mine - other) for mine, other in zip(ours, theirs, strict=True)]
    margin = 1.96 * stdev(leads) / math.sqrt(len(leads))
    return f"{mean(leads):+.1f} ({mean(leads) - margin:+.1f} to {mean(leads) + margin:+.1f})"


def print_table(out: Path) -> None:
    files = {method: out / method / "scored.json" for method in METHODS}
    results = {method: json.loads(file.read_text()) for method, file in files.items() if file.exists()}
    print("| Method | Test accuracy | upper's lead, in points | Runs | Fixer tokens | Skill, in characters |")
    print("|---|---|---|---|---|---|")
    for method, result in results.items():
        lead = ""
        if method != "upper" and "upper" in results:
            lead = difference(results["upper"]["right"], result["right"])
        spent = f"{result['runs']} | {result['tokens']:,} | {len(result['skill']):,}"
        print(f"| {method} | {mean(result['right']):.1%} | {lead} | {spent} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("methods", nargs="*", default=list(METHODS), metavar="|".join(METHODS))
    parser.add_argument("--fixer", required=True)
    parser.add_argument("--tested-url", required=True, help="a Chat Completions server, such as Ollama's")
    parser.add_argument("--tested-model", required=True)
    parser.add_argument("--intents", choices=list(INTENTS), default="scored")
    parser.add_argument("--upper-settings", type=json.loads, default={}, help='for upper.fix: {"candidates": 3}')
    parser.add_argument("--at-once", type=int, default=1, help="how many requests the tested server gets at a time")
    parser.add_argument("--max-runs", type=int, default=500)
    parser.add_argument("--skillopt", help="the path of your skillopt-train")
    options = parser.parse_args()
    for method in options.methods:
        if not (options.out / method / "scored.json").exists():
            train_and_score(method, options)
    print_table(options.out)


if __name__ == "__main__":
    main()
