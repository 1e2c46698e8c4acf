import json
import subprocess

import pytest

from tests.support.jobs import make_job
from upper.engines.mcp_servers import launch_specs
from upper.suite.model import EngineConfig, McpServer, MockTool
from upper.system.errors import UpperError


def launch(folder, server, **env):
    (spec,) = launch_specs(make_job(folder, EngineConfig(name="codex"), mcp_servers=[server], env=env))
    return spec


def converse(spec, *requests):
    lines = [
        json.dumps({"id": number, "method": method, "params": params})
        for number, (method, params) in enumerate(requests)
    ]
    text = "\n".join(['{"method": "notifications/initialized"}', *lines])
    done = subprocess.run([spec.command, *spec.args], input=text, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def use(name, **arguments):
    return "tools/call", {"name": name, "arguments": arguments}


def outcomes(replies):
    return [(reply["result"]["content"][0]["text"], reply["result"]["isError"]) for reply in replies]


def test_a_mocked_server_fills_in_its_responses(tmp_path):
    tools = [
        MockTool(
            name="book", response={"default": {"day": "{{params.when.day | default:'Mon'}}", "n": ["{{ params.n }}"]}}
        ),
        MockTool(name="fail", response="满了 {{params.absent}}", is_error=True),
    ]
    spec = launch(tmp_path, McpServer(name="desk", mode="mocked", tools=tools))

    listed, unknown, *called = converse(
        spec, ("tools/list", {}), use("read_file"), use("book"), use("book", when={"day": '"Tue"'}, n=0), use("fail")
    )

    assert [tool["name"] for tool in listed["result"]["tools"]] == ["book", "fail"]
    assert unknown["error"]["code"] == -32602
    assert outcomes(called) == [
        ('{"day":"Mon","n":[""]}', False),
        (r'{"day":"\"Tue\"","n":["0"]}', False),
        ("满了 ", True),
    ]


def test_the_filesystem_server_stays_in_the_workspace(tmp_path):
    spec = launch(tmp_path, McpServer(name="filesystem", mode="mocked"))
    (tmp_path / "work/up").symlink_to(tmp_path)
    inside = [
        use("write_file", path="a/b.txt", content="é"),
        use("read_file", path="a/b.txt"),
        use("list_directory", path="a"),
    ]
    outside = [
        use("write_file", path="../x", content=""),
        use("list_directory", path="up"),
        use("read_file", path="none"),
    ]

    results = outcomes(converse(spec, *inside, *outside))

    assert results[1:3] == [("é", False), ("b.txt", False)]
    assert [failed for _, failed in results[3:]] == [True, True, True]
    assert not (tmp_path / "x").exists()


def test_a_real_servers_variables_come_from_the_trial(tmp_path):
    stdio = McpServer(
        name="s", mode="real", command="serve", args=["$PORT", "a$PORT"], env={"A": "x${PORT}"}, required_env=["PORT"]
    )
    spec = launch(tmp_path / "1", stdio, PORT="1")
    assert (spec.args, spec.env) == (["1", "a$PORT"], {"PORT": "1", "A": "x1"})
    http = McpServer(
        name="h", mode="real", transport="http", endpoint="${URL}/mcp", headers={"Authorization": "Bearer ${T}"}
    )
    spec = launch(tmp_path / "2", http, URL="base", T="t")
    assert (spec.url, spec.headers) == ("base/mcp", {"Authorization": "Bearer t"})
    with pytest.raises(UpperError, match=r"'s' needs \$\{PORT\}"):
        launch(tmp_path / "3", stdio, PORT="")
