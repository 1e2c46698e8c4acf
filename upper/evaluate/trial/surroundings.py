"""Give a trial the files outside the skill's folder that the skill uses."""

import os
from pathlib import Path

from upper.engines.registry import agent_of
from upper.evaluate.install import Installation
from upper.evaluate.surroundings import PLUGIN_ROOT
from upper.evaluate.trial.workspace import Workspace
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import Snapshot
from upper.system.events import warn

_PLUGIN_DATA = "${CLAUDE_PLUGIN_DATA}"
_PLUGIN_COPY = ".agents/plugin"
_DATA_FOLDER = ".agents/plugin-data"


def install_surroundings(workspace: Workspace) -> None:
    request = workspace.request
    own = next((one for one in workspace.installations if one.skill.name == request.skill_name), None)
    if own is None:
        return
    _lay_out(workspace, request.surroundings.linked, own.skill.folder)
    agent = agent_of(request.engine)
    # Of the real agents, only Claude Code fills in these variables.
    if request.surroundings.place_in_plugin and (agent is None or agent.name == "claude_code"):
        _install_plugin(workspace, own)


def _install_plugin(workspace: Workspace, own: Installation) -> None:
    """Copy the plugin with this version of the skill in it, and write the copy's path into SKILL.md."""
    request, root = workspace.request, workspace.path / _PLUGIN_COPY
    _lay_out(workspace, request.surroundings.plugin, root)
    # With a second SKILL.md in sight, an agent might load the skill without that being seen.
    files = request.files.select(lambda name: name != SKILL_FILE)
    _lay_out(workspace, files, root / request.surroundings.place_in_plugin)
    text = (request.files.text(SKILL_FILE) or "").replace(PLUGIN_ROOT, str(root))
    if _PLUGIN_DATA in text:
        (workspace.path / _DATA_FOLDER).mkdir(parents=True, exist_ok=True)
        text = text.replace(_PLUGIN_DATA, str(workspace.path / _DATA_FOLDER))
    own.rewrite(SKILL_FILE, text)


def _lay_out(workspace: Workspace, files: Snapshot, folder: Path) -> None:
    """What is there already stays, be it the user's, the case's or another skill's."""
    out_of_reach = []
    for name, file in files.items():
        path = Path(os.path.realpath(folder / name))
        if not path.is_relative_to(workspace.path.resolve()):
            out_of_reach.append(name)
        elif not os.path.lexists(path):
            workspace.borrowed.take(path)
            file.write(path)
    if out_of_reach:
        warn(
            f"The skill uses {out_of_reach[0]}, which would lie outside the trial's workspace, so trials lack it. "
            "Give the skill a `target` that is as deep as its folder is in its repository."
        )
