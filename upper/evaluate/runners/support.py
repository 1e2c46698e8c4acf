"""Check that the chosen runner and runtime can run a suite, before anything is spent."""

import shutil

from upper.evaluate.options import TrialOptions
from upper.suite.model import Suite
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.sandbox import bubblewrap

PROGRAM = "skill-up"
_RUNTIMES = ("none", "docker", "opensandbox")


def check_runner(suite: Suite, options: TrialOptions) -> None:
    if options.runner not in ("upper", "skill-up"):
        raise UpperError(f"--runner takes upper or skill-up, not {options.runner!r}")
    if options.runtime not in (None, *_RUNTIMES):
        raise UpperError(f"--runtime takes {', '.join(_RUNTIMES)}, not {options.runtime!r}")
    if options.scheduler and options.api_key:
        raise UpperError("--api-key is never sent to a cluster; set the key in each worker's environment")
    if options.runner == "skill-up":
        _check_skill_up(suite, options)
        return
    environment = suite.settings.environment
    if (runtime := options.runtime or environment.type) != "none":
        raise UpperError(
            f"upper has no {runtime} runtime, and will not run this suite on the host unasked. "
            "Pass `--runtime none --sandbox` to run it here under bubblewrap, "
            "or `--runner skill-up` to have your installed skill-up run the trials"
        )
    if options.sandbox and not options.scheduler and not bubblewrap():
        raise UpperError("--sandbox needs bubblewrap (bwrap), which is missing or cannot start here")
    if options.runtime_kwargs:
        warn("--runtime-kwarg has an effect only with --runner skill-up.")
    if environment.network_policy and not (environment.network_policy == "deny_all" and options.sandbox):
        warn("environment.network_policy is not enforced: upper knows only deny_all, and only with --sandbox.")


def _check_skill_up(suite: Suite, options: TrialOptions) -> None:
    if not options.scheduler and not shutil.which(PROGRAM):
        raise UpperError(f"--runner skill-up needs `{PROGRAM}` on PATH")
    if suite.format != "skill-up":
        raise UpperError("--runner skill-up needs an eval.yaml; `upper import` converts this suite", suite.file)
    if suite.file.startswith("../"):
        raise UpperError("--runner skill-up needs the suite inside the skill's folder", suite.file)
    for flag, given in (("--judge-model", options.judge_model), ("--sandbox", options.sandbox)):
        if given:
            raise UpperError(f"skill-up has no {flag}, so it cannot go with --runner skill-up")
    if own := {"builtin", "prompt"} & set(options.engines):
        raise UpperError(f"the engine {own.pop()} is upper's own, so it cannot go with --runner skill-up")
