import json
import shlex
from types import SimpleNamespace

import pytest

from upper.models import extras

GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "target"),
    [
        ({"url": "https://example.com/upper", **GIT}, "skill-upper[local] @ git+https://example.com/upper@abc"),
        ({"url": "file:///src/upper", **GIT}, "skill-upper[local] @ git+file://localhost/src/upper@abc"),
        ({"url": "file:///my%20src/upper"}, "/my src/upper[local]"),
    ],
)
def test_an_extra_comes_from_where_upper_came_from(monkeypatch, origin, target):
    monkeypatch.setattr(extras, "distribution", lambda _: SimpleNamespace(read_text=lambda _: json.dumps(origin)))
    assert shlex.split(extras.install_command("local"))[-1] == target
