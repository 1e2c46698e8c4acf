"""`docker` suites and the sandbox, in real containers under podman."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import psutil
import pytest

from tests.real.conftest import QUIET, TOOLS
from tests.real.images import IMAGE, MARK, import_image, podman_settings
from tests.real.test_agents import AGENTS, only_trial, skill_for
from tests.support.model_server import call
from tests.support.repairs import FIXER, edits, fixer_requests, script_fixer
from tests.support.skills import says, write_skill
from tests.support.waiting import wait_until
from upper.system import sandbox
from upper.system.container import Layout, find_image, started
from upper.system.process import run_process

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def podman_variables():
    if not shutil.which("podman") or not shutil.which("runc"):
        pytest.skip("podman and runc are not installed")
    # podman limits the length of these paths.
    with tempfile.TemporaryDirectory(prefix="podman-") as name:
        variables = podman_settings(Path(name), TOOLS.resolve())
        import_image(Path(name), TOOLS.resolve(), {"PATH": os.environ["PATH"], "HOME": name, **variables})
        yield variables


@pytest.fixture(autouse=True)
def podman(clean_environment, podman_variables, monkeypatch):
    for name, value in podman_variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    yield
    wait_until(lambda: not containers())


@pytest.fixture
def no_bubblewrap(monkeypatch):
    monkeypatch.setenv("UPPER_SANDBOX_IMAGE", IMAGE)
    monkeypatch.setattr(sandbox, "bubblewrap", lambda: None)
    sandbox.sandbox_image.cache_clear()
    yield
    sandbox.sandbox_image.cache_clear()


def containers():
    return subprocess.run(["podman", "ps", "--all", "--quiet"], capture_output=True, check=True).stdout.split()


def sleepers(seconds):
    return [process for process in psutil.process_iter(["cmdline"]) if process.info["cmdline"] == ["sleep", seconds]]


def docker(**settings):
    return {"type": "docker", "image": IMAGE, **settings}


def shell_skill(folder, script, environment, **more):
    local = {"command": "sh", "args": ["-c", script]}
    custom = {"response_format": "text", "local": local}
    return write_skill(folder / "greet", custom=custom, suite={"environment": environment}, **more)


def test_a_docker_suite_is_repaired_in_a_container(upper, tmp_path, model_server):
    judge = f'#!/bin/sh\ntest -f {MARK} && test "$PWD" = /work && test -f /prepared && grep -q ahoy /work/reply.txt\n'
    skill = shell_skill(
        tmp_path,
        f"test -f {MARK} && test -f /prepared && sed -n '$p' SKILL.md > reply.txt; cat reply.txt",
        docker(workspace_mount="/work", setup_steps=[{"run": "touch /prepared"}]),
        body="Say nothing.",
        cases={"greets": says("ahoy", judge={"type": "script", "script_path": "evals/judge.sh"})},
        files={"evals/judge.sh": judge},
    )
    script_fixer(model_server, *edits("Say nothing.", "Say ahoy."))

    outcome = upper("fix", skill, *FIXER, "--json")

    assert (outcome.code, outcome.json["status"]) == (0, "passed")
    assert upper("apply", skill).code == 0
    assert "Say ahoy." in (skill / "SKILL.md").read_text()
    assert not Path("/prepared").exists()


def test_the_suites_settings_hold_and_this_machine_stays_out(upper, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "a-secret-of-the-user")
    script = f"env; ls /started {tmp_path} /sys/class/net 2>&1; git branch --show-current; tool"
    environment = docker(
        env={"GREETING": "two\nlines"},
        entrypoint=["sh", "-c", "touch /started; sleep 600"],
        network_policy="deny_all",
    )
    context = {"git": {"init": True, "checkout": "topic"}, "files": {".stubs/tool": "#!/bin/sh\necho stubbed\n"}}
    skill = shell_skill(tmp_path, script, environment, cases={"only": says("stubbed", context=context)})

    reply = only_trial(upper("run", skill, "--json")).response

    for line in ("GREETING=two\nlines", "FROM_IMAGE=yes", "HOME=/root", "PWD=/workspace", "/started", "topic"):
        assert f"\n{line}\n" in f"\n{reply}\n"
    assert "SKILL_UP_VARIANT=with_skill" in reply and "MY_TOKEN" not in reply
    assert f"'{tmp_path}': No such file" in reply
    assert "/sys/class/net:\nlo\ntopic" in reply


@pytest.mark.parametrize(
    ("environment", "engine", "message"),
    [
        (docker(entrypoint=["/no/such"]), "scripted", "the container did not start"),
        (docker(setup_steps=[{"run": "exit 3"}]), "scripted", "exited with code 3"),
        (docker(), "qodercli", "the image lacks the program"),
    ],
)
def test_a_faulty_environment_is_no_score(upper, tmp_path, environment, engine, message):
    skill = shell_skill(tmp_path, "echo hello", environment)
    trial = only_trial(upper("run", skill, "--engine", engine, "--json"))
    assert trial.status == "ERROR" and not trial.measured and message in trial.error


def test_a_service_that_a_set_up_step_starts_stays_for_the_trial(upper, tmp_path):
    environment = docker(setup_steps=[{"run": "sleep 614 & echo $! > /service.pid"}])
    skill = shell_skill(tmp_path, "kill -0 $(cat /service.pid) && echo hello", environment)
    assert upper("run", skill).code == 0
    assert not sleepers("614")


def test_an_image_is_never_pulled(upper, tmp_path):
    outcome = upper("run", shell_skill(tmp_path, "echo hello", docker(image="localhost/absent")))
    assert outcome.code == 2 and "localhost/absent is not here, and upper pulls none" in outcome.err


@pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: agent.name)
def test_a_real_agent_works_inside(agent, real_agents, upper, tmp_path, monkeypatch):
    proxy = {name: os.environ[name] for name in ("HTTPS_PROXY", "NO_PROXY")}
    monkeypatch.setenv("PATH", "/usr/bin:/bin:/usr/sbin")
    (argument,) = {"command", "cmd"}.intersection(agent.shell.arguments.split('"'))
    where = call(agent.shell.name, **{argument: f"ls {MARK} > made.txt; pwd >> made.txt"}, description="Look")
    case = says("Booked", prompt="Greet me.")
    case["expect"]["file_contains"] = [{"path": "made.txt", "content": f"{MARK}\n/workspace"}]
    servers = [{"name": "desk", "mode": "mocked", "config_ref": "evals/desk.yaml"}]
    skill = skill_for(agent, tmp_path, case, environment=docker(env=QUIET | proxy), mcp={"servers": servers})
    real_agents.script(agent.load, where, agent.mcp or call("mcp__desk__book", day="Monday"), "Booked.")

    trial = only_trial(upper("run", skill, "--json"))

    assert (trial.error, trial.failed_checks, trial.skill_loaded) == ("", [], True)
    assert "Desk 7 on Monday" in real_agents.requests[-1].text


def test_the_builtin_engine_shares_paths_between_its_shell_and_its_file_tools(upper, tmp_path, model_server):
    suite = {"engine": {"name": "builtin", "model": "openai/m"}, "environment": docker()}
    skill = write_skill(tmp_path / "greet", suite=suite)
    model_server.script(
        call("Bash", command=f"echo found $(ls {MARK}) > made.txt"),
        call("Read", file_path="/workspace/made.txt"),
        "hello",
    )
    assert upper("run", skill).code == 0
    assert f"found {MARK}" in model_server.requests[-1].text


def test_a_command_that_times_out_ends_inside_and_files_go_to_the_folders_owner(tmp_path):
    if os.getuid() == 0:
        os.chown(tmp_path, 1234, 1234)
    with started(find_image(IMAGE), Layout([str(tmp_path)]), [], {}) as container:
        done = run_process(container.command(["sh", "-c", "touch made; exit 7"]), cwd=tmp_path, env={})
        assert (done.exit_code, (tmp_path / "made").stat().st_uid) == (7, tmp_path.stat().st_uid)

        command = container.command(["sh", "-c", "sleep 611 & echo started; wait"])
        done = run_process(command, cwd=tmp_path, env={}, on_line=lambda line: True)
        assert done.stdout == "started\n"
        wait_until(lambda: not sleepers("611"))


@pytest.mark.parametrize("guardian_too", [False, True])
def test_no_container_outlives_a_kill(upper, tmp_path, guardian_too):
    skill = shell_skill(tmp_path, "sleep 612", docker())
    env = {**os.environ, "RUN_UNDER_TEST": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-m", "upper", "run", skill], env=env, stdout=subprocess.DEVNULL) as run:
        wait_until(lambda: sleepers("612"))
        for process in psutil.process_iter(["cmdline", "environ"]) if guardian_too else ():
            ours = (process.info["environ"] or {}).get("RUN_UNDER_TEST") == str(tmp_path)
            if ours and "upper.system.guardian" in process.info["cmdline"]:
                process.kill()
        run.send_signal(signal.SIGKILL)
    if guardian_too:
        assert containers()
        upper("lint", skill)
    wait_until(lambda: not containers() and not sleepers("612"))


def test_without_bubblewrap_a_container_confines_a_command(no_bubblewrap, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "a-secret-of-the-user")
    folder = tmp_path / "a, folder"
    folder.mkdir()
    script = f"cat > made; ls {MARK} /sys/class/net; env; touch {tmp_path}/outside ~/inside; exit 4"

    done = sandbox.run_confined(["bash", "-c", script], cwd=folder, stdin="given", timeout=60)

    assert (done.exit_code, (folder / "made").read_text()) == (4, "given")
    assert done.stdout.startswith(f"{MARK}\n\n/sys/class/net:\nlo\n") and "MY_TOKEN" not in done.stdout
    assert done.stderr == "" and not (tmp_path / "outside").exists()

    command = sandbox.confine(["sh", "-c", "sleep 613 & echo started; wait"], writable=[folder])
    assert run_process(command, cwd=folder, env={}, on_line=lambda line: True).stdout == "started\n"
    wait_until(lambda: not sleepers("613"))


def test_without_bubblewrap_a_container_serves_the_flag_and_the_fixer(no_bubblewrap, upper, tmp_path, model_server):
    skill = shell_skill(tmp_path, f"ls {MARK}", {"type": "none"}, cases={"only": says(MARK, "ahoy")})
    assert only_trial(upper("run", skill, "--sandbox", "--json")).response.strip() == MARK

    script_fixer(model_server, call("run", command=f"echo found $(ls {MARK} SKILL.md)"), "I give up.")
    upper("fix", skill, *FIXER, "--sandbox", "--max-attempts=1")
    assert any(f"found {MARK} SKILL.md" in seen.text for seen in fixer_requests(model_server))


def test_without_bubblewrap_a_skills_requirements_reach_the_container(no_bubblewrap, upper, tmp_path):
    wheel = "words-1-py3-none-any.whl"
    script = f"ls {MARK} && python3 -c 'import words; print(words.GREETING)'"
    skill = shell_skill(tmp_path, script, {"type": "none"}, files={"requirements.txt": f"--no-index\n./{wheel}\n"})
    with zipfile.ZipFile(skill / wheel, "w") as archive:
        archive.writestr("words.py", "GREETING = 'hello'")
        archive.writestr("words-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: words\nVersion: 1\n")
        archive.writestr("words-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("words-1.dist-info/RECORD", "")
    outcome = upper("run", skill, "--sandbox", "--json")
    assert only_trial(outcome).response.split() == [MARK, "hello"], outcome.err
