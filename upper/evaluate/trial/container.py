"""The container of a trial whose suite has `environment.type: docker`."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from upper.engines.mcp_servers import MOCK_SERVER
from upper.suite.model import Environment
from upper.system.container import NETWORK_VARIABLE, Container, Layout, find_image, started

DEFAULT_MOUNT = "/workspace"


def trial_container(environment: Environment, workspace: Path, scratch: Path) -> AbstractContextManager[Container]:
    """Start the suite's image. Of this machine it sees the workspace and the trial's scratch folders."""
    assert environment.image
    workspace = workspace.resolve()
    writable = [str(scratch)]
    if not workspace.is_relative_to(scratch):
        writable.append(str(workspace))
    network = os.environ.get(NETWORK_VARIABLE)
    if environment.network_policy == "deny_all":
        network = "none"
    aliases = {str(workspace): environment.workspace_mount or DEFAULT_MOUNT}
    layout = Layout(writable, [str(MOCK_SERVER)], aliases, network)
    return started(find_image(environment.image), layout, environment.entrypoint, environment.env)
