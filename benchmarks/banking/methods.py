"""Each method takes the same starting skill, items and budget, and returns its skill and its fixer's tokens."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

import upper
from benchmarks.banking.data import Item, starting_skill
from benchmarks.banking.tested import TestedModel
from upper.evaluate.budget import Budget, MeteredModel
from upper.models.protocol import Message, Request
from upper.models.select import open_model
from upper.skill.read import read_skill

GOAL = "Improve these instructions so that a small model that follows them classifies bank messages rightly."
_HEAD = "---\nname: bank-intents\ndescription: Classifies a bank customer's message. Use for any such message.\n---\n\n"
_SKILLOPT_BATCH = 30
_SKILLOPT_SLOW_UPDATE = 20


@dataclass
class Job:
    items: list[Item]
    tested: TestedModel
    fixer: str
    max_runs: int
    folder: Path
    skillopt: str | None
    upper_settings: dict[str, Any]

    def __post_init__(self) -> None:
        self.budget = Budget()
        self.start = starting_skill(self.tested.intents)

    def ask_fixer(self, prompt: str) -> str:
        model = MeteredModel(open_model(self.fixer), self.budget)
        request = Request("You improve instructions for language models.", [Message(role="user", content=prompt)])
        return model.complete(request).message.content

    @property
    def halves(self) -> tuple[list[Item], list[Item]]:
        """Items to learn from, and items to choose by."""
        middle = len(self.items) // 2
        return self.items[:middle], self.items[middle:]


def unchanged(job: Job) -> tuple[str, int]:
    return job.start, 0


def rewrite(job: Job) -> tuple[str, int]:
    results = []
    for item, answer in zip(job.items, job.tested.classify_all(job.start, job.items), strict=True):
        results.append(f"{json.dumps(item.text)}: answered {answer}, right is {item.intent}")
    listing = "\n".join(results)
    prompt = f"{GOAL}\n\nThe instructions:\n{job.start}\nResults:\n{listing}\n\nReply with the new instructions alone."
    return job.ask_fixer(prompt), job.budget.spent.tokens


def gepa(job: Job) -> tuple[str, int]:
    from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

    def evaluate(candidate: str, example: Item) -> tuple[float, dict[str, str]]:
        answer = job.tested.classify(candidate, example.text)
        return float(answer == example.intent), {"Message": example.text, "Answer": answer, "Right": example.intent}

    def reflect(prompt: str | list[dict[str, str]]) -> str:
        return job.ask_fixer(prompt if isinstance(prompt, str) else "\n".join(part["content"] for part in prompt))

    training, validation = job.halves
    # GEPA looks at its budget between iterations, and the last may run the whole validation set.
    most_runs = job.max_runs - len(validation) // 2
    engine = EngineConfig(max_metric_calls=most_runs, parallel=True, max_workers=job.tested.at_once)
    config = GEPAConfig(engine=engine, reflection=ReflectionConfig(reflection_lm=reflect))
    found = optimize_anything(
        job.start, evaluator=evaluate, dataset=training, valset=validation, objective=GOAL, config=config
    )
    return found.best_candidate, job.budget.spent.tokens


def upper_net(job: Job) -> tuple[str, int]:
    root = job.folder / "bank-intents"
    (root / "evals/cases").mkdir(parents=True, exist_ok=True)
    (root / "SKILL.md").write_text(_HEAD + job.start)
    for item in job.items:
        case = {"input": {"prompt": item.text}, "expect": {"must_contain": [item.intent]}}
        (root / f"evals/cases/{item.id}.yaml").write_text(yaml.safe_dump(case))
    with job.tested.served() as url:
        cases = {"files": [f"evals/cases/{item.id}.yaml" for item in job.items], "defaults": {"timeout_seconds": 1800}}
        engine = {"name": "prompt", "model": {"provider": "tested", "name": "tested", "base_url": url}}
        suite = {"schema_version": "v1alpha1", "environment": {"type": "none"}, "engine": engine, "cases": cases}
        (root / "evals/eval.yaml").write_text(yaml.safe_dump(suite))
        outcome = upper.fix(
            root,
            fixer=job.fixer,
            accept="net",
            max_runs=job.max_runs,
            parallelism=job.tested.at_once,
            **job.upper_settings,
        )
    subprocess.run([Path(sys.executable).with_name("upper"), "apply", root], check=False)
    return read_skill(root).body, outcome.spent.tokens


def skillopt(job: Job) -> tuple[str, int]:
    """Run the user's installed SkillOpt with its default settings, for as many epochs as the budget holds."""
    if not job.skillopt:
        raise SystemExit("give --skillopt, the path of your skillopt-train")
    training, validation = job.halves
    for name, items in (("train", training), ("val", validation), ("test", validation[:1])):
        rows = [{"id": item.id, "question": item.text, "context": "", "answers": [item.intent]} for item in items]
        (job.folder / "split" / name).mkdir(parents=True, exist_ok=True)
        (job.folder / "split" / name / "items.json").write_text(json.dumps(rows))
    (job.folder / "start.md").write_text(job.start)
    (job.folder / "config.yaml").write_text(yaml.safe_dump(_skillopt_settings(job)))
    with job.tested.served() as url:
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(job.folder),
            "OPENAI_COMPATIBLE_BASE_URL": os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1"),
            "OPENAI_COMPATIBLE_API_KEY": os.environ["OPENAI_API_KEY"],
            "OPENAI_COMPATIBLE_TIMEOUT_SECONDS": "1800",
            "TARGET_OPENAI_COMPATIBLE_BASE_URL": url,
        }
        subprocess.run([job.skillopt, "--config", job.folder / "config.yaml"], cwd=job.folder, env=env, check=True)
    summary = json.loads((job.folder / "out/summary.json").read_text())
    return (job.folder / "out/best_skill.md").read_text(), summary["token_summary"]["_total"]["total_tokens"]


def _skillopt_settings(job: Job) -> dict[str, object]:
    training, validation = job.halves
    steps = -(-len(training) // _SKILLOPT_BATCH)
    runs_an_epoch = len(training) + steps * len(validation) + _SKILLOPT_SLOW_UPDATE
    return {
        "env": "searchqa",
        "optimizer_backend": "openai_compatible",
        "target_backend": "openai_compatible",
        "optimizer_model": job.fixer.partition("/")[2],
        "target_model": "tested",
        "skill_init": str(job.folder / "start.md"),
        "split_mode": "split_dir",
        "split_dir": str(job.folder / "split"),
        "out_root": str(job.folder / "out"),
        "num_epochs": max(1, (job.max_runs - len(validation)) // runs_an_epoch),
        "batch_size": _SKILLOPT_BATCH,
        "accumulation": 1,
        "seed": 42,
        "minibatch_size": 8,
        "merge_batch_size": 8,
        "analyst_workers": 1,
        "edit_budget": 4,
        "min_edit_budget": 2,
        "lr_scheduler": "cosine",
        "use_slow_update": True,
        "slow_update_samples": _SKILLOPT_SLOW_UPDATE,
        "use_meta_skill": True,
        "use_gate": True,
        "sel_env_num": 0,
        "test_env_num": 0,
        "eval_test": False,
        "workers": job.tested.at_once,
        "exec_timeout": 1800,
    }


METHODS = {"unchanged": unchanged, "upper": upper_net, "rewrite": rewrite, "gepa": gepa, "skillopt": skillopt}
