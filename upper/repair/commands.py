"""The commands that upper suggests. Typed as they stand, they test what was tested before."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from upper.evaluate.options import TrialOptions
from upper.repair.git.branch import Repair
from upper.repair.journal import TRIED_WITH
from upper.repair.run import RepairRun
from upper.repair.settings import FixSettings
from upper.results.state import state_dir_flag

_RUN_TRIALS = ("fix", "run", "diagnose")
_SETTINGS = {
    "target": "--target",
    "allow_eval_edits": "--allow-eval-edits",
    "shrink": "--shrink",
    "cover": "--cover",
    "improve": "--improve",
    "wish": "--wish",
    "accept": "--accept",
    "candidates": "--candidates",
    "max_growth": "--max-growth",
    "push": "--push",
    "pull_request": "--pr",
    "remote": "--remote",
}


def command(repair: Repair, verb: str, *flags: str) -> str:
    """A command for this repair that works from the current folder."""
    here = Path.cwd()
    named = repair.location.suite_file or repair.home
    skill = os.path.relpath(named) if named.is_relative_to(here) else str(named)
    options = chosen_options(repair.options) if verb in _RUN_TRIALS else {}
    state = state_dir_flag(repair.options.state_dir)
    return shlex.join(["upper", verb, *([] if skill == "." else [skill]), *flags, *_words(options, TRIED_WITH), *state])


def fix_again(run: RepairRun) -> str:
    flags = [*run.settings.search.flags, *_words(_differing(run.settings, FixSettings(), _SETTINGS), _SETTINGS)]
    if run.repair.options.unconfined:
        flags.append("--unconfined")
    return command(run.repair, "fix", *flags)


def chosen_options(options: TrialOptions) -> dict[str, Any]:
    return _differing(options, TrialOptions(), TRIED_WITH)


def _differing(given: object, default: object, names: Mapping[str, str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(given, name)) and value != getattr(default, name)}


def _words(values: Mapping[str, Any], flags: Mapping[str, str]) -> Iterator[str]:
    for name, value in values.items():
        if value is True:
            yield flags[name]
        elif isinstance(value, Mapping):
            yield from (word for key, item in value.items() for word in (flags[name], f"{key}={item}"))
        else:
            items = value if isinstance(value, list | tuple) else [value]
            yield from (word for item in items for word in (flags[name], str(item)))
