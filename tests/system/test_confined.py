import os
import sys

import pytest

from upper.system import sandbox
from upper.system.errors import UpperError

LOOK = "import os, socket; print(sorted(os.environ), os.environ['HOME'], [name for _, name in socket.if_nameindex()])"


@pytest.mark.skipif(not sandbox.bubblewrap(), reason="bubblewrap cannot start here")
def test_a_confined_command_has_no_keys_no_network_and_its_own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "a-secret-of-the-user")
    given = {"COLOUR": "red", "OTHER_TOKEN": "another-secret"}
    said = sandbox.run_confined([sys.executable, "-c", LOOK], cwd=tmp_path, env=given, timeout=60).stdout
    assert "COLOUR" in said and "TOKEN" not in said and os.environ["HOME"] not in said
    assert said.endswith("['lo']\n")


def test_with_no_sandbox_a_command_runs_only_by_consent(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox, "bubblewrap", lambda: None)
    monkeypatch.setattr(sandbox, "sandbox_image", lambda: None)
    with pytest.raises(UpperError, match="install bubblewrap"):
        sandbox.run_confined(["touch", "made"], cwd=tmp_path, timeout=60)
    assert not (tmp_path / "made").exists()
    sandbox.run_confined(["touch", "made"], cwd=tmp_path, timeout=60, or_unconfined=True)
    assert (tmp_path / "made").exists()
