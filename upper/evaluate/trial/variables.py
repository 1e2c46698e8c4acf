"""The environment variables that a trial's processes get."""

import os
from pathlib import Path

from upper.evaluate.request import TrialRequest
from upper.models.credentials import variable
from upper.system.git import REPOSITORY_VARIABLES
from upper.system.secrets import remember_secrets_among, without_secrets


def inherited_variables() -> dict[str, str]:
    env = dict(os.environ)
    # A hook that starts upper sets these for the user's repository, which no trial may touch.
    for name in REPOSITORY_VARIABLES:
        env.pop(name, None)
    return env


def trial_variables(request: TrialRequest, workspace: Path) -> dict[str, str]:
    if request.settings.environment.image:
        # The image has its own variables, and none of this machine's programs.
        env = {"PATH": ""}
    elif request.case.generated:
        env = without_secrets(inherited_variables())
    else:
        env = inherited_variables()
    declared = request.settings.environment.env
    remember_secrets_among(declared)
    return {**env, **declared, "PWD": str(workspace), "SKILL_UP_VARIANT": request.configuration}


def with_model_key(env: dict[str, str], provider: str | None) -> dict[str, str]:
    """For a custom engine, which reads its model's key from the environment itself."""
    names = [variable(name, "API_KEY") for name in ([provider] if provider else ["anthropic", "openai"])]
    return {**{name: os.environ[name] for name in names if name in os.environ}, **env}
