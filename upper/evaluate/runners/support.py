"""Check that the chosen runner and runtime can run a suite, before anything is spent."""

import shutil

from upper.evaluate.options import TrialOptions
from upper.suite.model import Environment, Suite
from upper.system.container import find_image
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.sandbox import NO_SANDBOX, can_confine

PROGRAM = "skill-up"
_RUNTIMES = ("none", "docker", "opensandbox")
_OTHER_WAYS = (
    "`--runtime none --sandbox` runs the suite confined on this machine, without its image, "
    "and `--runner skill-up` has your installed skill-up run the trials"
)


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
    runtime = options.runtime or environment.type
    if runtime == "opensandbox":
        raise UpperError(
            "upper has no opensandbox runtime, and will not run this suite on the host unasked. "
            f"Pass `--runtime docker` to run its image here. {_OTHER_WAYS}"
        )
    if runtime == "docker" and not environment.image:
        raise UpperError("--runtime docker needs environment.image", suite.file)
    if runtime == "none" and options.sandbox and not options.scheduler and not can_confine():
        raise UpperError(f"--sandbox cannot work, since {NO_SANDBOX}")
    if options.runtime_kwargs:
        warn("--runtime-kwarg has an effect only with --runner skill-up.")
    _check_network_policy(environment, runtime, options)


def environment_to_run(environment: Environment, options: TrialOptions) -> Environment:
    """Return the environment as trials get it: with an image only if upper is to start a container.

    The image is named by its id, so that stored trials do not count for an image that was built anew.
    """
    runtime = options.runtime or environment.type
    if runtime != "docker" or options.runner != "upper" or not environment.image:
        return environment.model_copy(update={"image": None, "workspace_mount": None, "entrypoint": []})
    if options.scheduler:
        return environment
    try:
        image = find_image(environment.image)
    except UpperError as error:
        raise UpperError(f"environment.image: {error}. {_OTHER_WAYS}") from error
    return environment.model_copy(update={"image": image.id})


def _check_network_policy(environment: Environment, runtime: str, options: TrialOptions) -> None:
    if environment.network_policy == "allow_declared" and runtime == "docker":
        raise UpperError("environment.network_policy: a container can enforce deny_all, but not allow_declared")
    enforced = environment.network_policy == "deny_all" and (options.sandbox or runtime == "docker")
    if environment.network_policy and not enforced:
        warn("environment.network_policy is not enforced: upper knows only deny_all, in a container or with --sandbox.")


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
