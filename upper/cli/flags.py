"""Arguments and flags that several commands take."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from upper.evaluate.options import TrialOptions
from upper.system.errors import UpperError
from upper.system.secrets import remember_secret

if TYPE_CHECKING:
    from upper.evaluate.budget import Limits

SkillPath = Annotated[
    Path | None,
    Argument(metavar="[SKILL]", help="The folder, its SKILL.md or its suite file. Default: the nearest skill."),
]
SkillPaths = Annotated[
    list[Path] | None,
    Argument(metavar="[SKILL]...", help="Skills, or folders to search for skills. Default: the nearest skill."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to standard error.")]
ChangedSince = Annotated[str | None, Option(metavar="REF", help="Only skills that differ from this Git revision.")]
Detach = Annotated[bool, Option("--detach", help="Go on in the background; follow it with `status --wait`.")]
Record = Annotated[Path | None, Option(metavar="FILE", help="Record every model call, without keys or local paths.")]
StateDir = Annotated[
    Path | None,
    Option(envvar="UPPER_STATE_DIR", help="Where results and repairs are kept. Default: <skill>-workspace."),
]
Fixer = Annotated[
    str | None,
    Option(
        envvar="UPPER_FIXER",
        metavar="MODEL",
        help="The model that diagnoses, patches and chats: anthropic/NAME, openai/NAME, ollama/NAME, "
        "claude-cli, codex-cli or local/HUB_ID_OR_FOLDER.",
    ),
]


@dataclass(frozen=True)
class TrialFlags:
    engine: Annotated[
        list[str] | None, Option(envvar="UPPER_ENGINE", help="The agent under test. Repeat it for several.")
    ] = None
    model: Annotated[list[str] | None, Option(help="The model under test. Repeat it for `run` to compare.")] = None
    provider: Annotated[str | None, Option(help="The provider of --model.")] = None
    api_key: Annotated[str | None, Option(help="The key of --model. A variable is safer.")] = None
    engine_kwarg: Annotated[list[str] | None, Option("--engine-kwarg", "--ek", metavar="KEY=VALUE")] = None
    fixer: Fixer = None
    judge_model: Annotated[str | None, Option(help="The judge. Default: the suite's, else the fixer.")] = None
    parallelism: Annotated[int | None, Option(min=1, max=256, help="Trials at once. Default: the suite's, or 4.")] = (
        None
    )
    runtime: Annotated[str | None, Option(help="Override environment.type.")] = None
    runtime_kwarg: Annotated[list[str] | None, Option("--runtime-kwarg", "--rk", metavar="KEY=VALUE")] = None
    sandbox: Annotated[bool, Option("--sandbox", help="Confine agents and judge scripts in a sandbox.")] = False
    runner: Annotated[str, Option(help="Who runs the trials: upper, or your installed skill-up.")] = "upper"
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run trials on this Dask cluster.")] = None
    allow_services: Annotated[
        bool, Option("--allow-services", help="Also run generated cases that reach a real service.")
    ] = False
    state_dir: StateDir = None

    def options(self) -> TrialOptions:
        remember_secret(self.api_key)
        return TrialOptions(
            engines=tuple(dict.fromkeys(self.engine or ())),
            model=self.model[-1] if self.model else None,
            provider=self.provider,
            api_key=self.api_key,
            engine_kwargs=pairs("--engine-kwarg", self.engine_kwarg),
            fixer=self.fixer,
            judge_model=self.judge_model,
            parallelism=self.parallelism,
            runtime=self.runtime,
            runtime_kwargs=pairs("--runtime-kwarg", self.runtime_kwarg),
            sandbox=self.sandbox,
            runner=self.runner,
            scheduler=self.scheduler,
            allow_services=self.allow_services,
            state_dir=self.state_dir,
        )


@dataclass(frozen=True)
class BudgetFlags:
    max_attempts: Annotated[int | None, Option(metavar="N", help="Patches to try for each skill.")] = None
    max_runs: Annotated[int | None, Option(metavar="N", help="Engine runs.")] = None
    max_cost: Annotated[float | None, Option(metavar="USD", help="Dollars, where the price is known.")] = None
    max_minutes: Annotated[float | None, Option(metavar="N", help="Minutes.")] = None
    price: Annotated[
        list[str] | None,
        Option(metavar="[MODEL=]IN/OUT", help="Dollars for a million tokens, for a model whose price upper lacks."),
    ] = None

    def limits(self) -> "Limits":
        """Also puts the prices into effect."""
        from upper.evaluate.budget import Limits
        from upper.models.prices import use_prices

        use_prices(self.price or [])
        return Limits(
            max_attempts=self.max_attempts, max_runs=self.max_runs, max_cost=self.max_cost, max_minutes=self.max_minutes
        )


@dataclass(frozen=True)
class GuardFlags:
    allow_eval_edits: Annotated[
        bool, Option("--allow-eval-edits", help="Let a patch alter existing cases. The report flags it.")
    ] = False
    shrink: Annotated[bool, Option("--shrink", help="Keep cuts to SKILL.md that harm no case.")] = False
    improve: Annotated[
        bool, Option("--improve", help="Keep a patch whose outputs a blind judge prefers; no case need fail.")
    ] = False
    wish: Annotated[str | None, Option(metavar="TEXT", help="With --improve: what should get better.")] = None
    accept: Annotated[
        str, Option(metavar="strict|net", help="net lets a patch break a few cases when the suite as a whole gains.")
    ] = "strict"
    max_growth: Annotated[
        int | None, Option(min=0, metavar="LINES", help="How much a patch may add. Default: 50%, or 60 lines.")
    ] = None


def pairs(flag: str, values: list[str] | None) -> dict[str, str]:
    if any("=" not in value or value.startswith("=") for value in values or ()):
        raise UpperError(f"{flag} takes KEY=VALUE")
    return dict(value.split("=", 1) for value in values or ())
