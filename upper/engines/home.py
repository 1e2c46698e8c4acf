"""An empty home folder, for a trial that must not find the user's logins."""

import site
from pathlib import Path

_POINT_AT_LOGINS = (
    "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "GH_CONFIG_DIR", "KUBECONFIG",
    "DOCKER_CONFIG", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "NETRC",
)  # fmt: skip


def with_home(env: dict[str, str], home: Path) -> dict[str, str]:
    home.mkdir(parents=True, exist_ok=True)
    kept = {name: value for name, value in env.items() if name not in _POINT_AT_LOGINS}
    # Packages from `pip install --user` are no credential, and scripts need them.
    return {"PYTHONUSERBASE": site.getuserbase(), **kept, "HOME": str(home)}
