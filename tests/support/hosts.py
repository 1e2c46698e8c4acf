"""The real Claude Code and Codex as a user starts them, on the scripted model."""

import json
import re
import subprocess
import time

from tests.support.model_server import call


def run_host(command, folder):
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr


def claude(_server, folder, prompt):
    run_host(["claude", "-p", prompt], folder)


def codex(server, folder, prompt):
    run_host([*codex_command(server), prompt], folder)


def codex_command(server):
    settings = [
        'approval_policy="never"',
        'model_provider="mock"',
        f'model_providers.mock={{name="mock",base_url="{server.url}",env_key="OPENAI_API_KEY",wire_api="responses"}}',
        "analytics.enabled=false",
        "feedback.enabled=false",
        "check_for_update_on_startup=false",
        *(f"features.{name}=false" for name in ("plugins", "apps", "daemon_auto_start", "daemon_updates")),
    ]
    flags = [part for setting in settings for part in ("-c", setting)]
    return ["codex", "exec", "--skip-git-repo-check", "-s", "workspace-write", "-m", "mock", *flags]


class CodexShell:
    """Plays the model: runs each command that the generator `steps` yields, and sends it the output."""

    def __init__(self, steps):
        self.steps, self.seconds, self.failure = steps, [], None
        self._started, self._output = None, ""

    def __call__(self, seen):
        result = None
        if self._started is not None:
            head, _, output = seen.messages[-1]["content"].partition("Output:\n")
            self._output += output
            if running := re.search(r"running with session ID (\d+)", head):
                return call("write_stdin", session_id=int(running[1]), chars="", yield_time_ms=30_000)
            self.seconds.append(time.monotonic() - self._started)
            result = self._output
        try:
            command = self.steps.send(result)
        except StopIteration:
            return "Done."
        except Exception as error:
            self.failure = error
            return "Failed."
        self._started, self._output = time.monotonic(), ""
        return call("exec_command", cmd=command, login=False, yield_time_ms=30_000)


def json_in(output):
    """A host shows both streams together, in either order."""
    return json.JSONDecoder().raw_decode(output, ("\n" + output).index("\n{"))[0]
