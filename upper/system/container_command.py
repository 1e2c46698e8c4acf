"""A program that stands in on this machine for one command in a container.

It hands on its own working folder, variables, streams and exit code. If it is killed, its guardian ends the command.
"""

import json
import os
import secrets
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from upper.system.container import CONTAINER_PACKAGES, Image, Layout, machine_variables, reserved_name
from upper.system.guardian import guard_with_command

# A path to a program of this machine means the image's program of the same name.
_RUN = """
PATH="$UPPER_PATH_FIRST$PATH"
program=$1
shift
case $program in
  /*) [ -x "$program" ] || program=${program##*/} ;;
esac
case $program in
  python | python3.*) command -v "$program" >/dev/null || program=python3 ;;
  bash) command -v bash >/dev/null || program=sh ;;
esac
env "$program" "$@"
status=$?
"""
# Killing `docker exec` leaves its command running. All that the command started has inherited the mark.
_KILL_MARKED = """
for process in /proc/[0-9]*; do
  grep -qs "UPPER_COMMAND=$1" "$process/environ" && kill -9 "${process#/proc/}"
done
"""


def main(plan_text: str, argv: Sequence[str]) -> int:
    plan = json.loads(plan_text)
    image = Image(**plan["image"])
    layout = Layout(**plan["layout"])
    host: dict[str, str] = plan["host"]

    folder = layout.inside(Path.cwd())
    mark = secrets.token_hex(8)
    variables = _variables_inside(dict(os.environ), host, layout) | {"PWD": str(folder), "UPPER_COMMAND": mark}
    packages = Path(variables.get("VIRTUAL_ENV", "/"), CONTAINER_PACKAGES)
    if not plan["container"] and packages.is_dir():
        layout = replace(layout, readable=[*layout.readable, str(packages)])
        del variables["VIRTUAL_ENV"]
        variables["PYTHONPATH"] = str(packages)
        variables["UPPER_PATH_FIRST"] += f"{packages}/bin:"
    os.environ.clear()
    os.environ.update(host)

    options = ["--interactive", "--workdir", str(folder)]
    client_env = dict(host)
    of_the_container = machine_variables(variables)
    for name, value in variables.items():
        if name in host or name in of_the_container:
            options += ["--env", f"{name}={value}"]
        else:
            # Passed by name, so that no key shows in the list of processes.
            options += ["--env", name]
            client_env[name] = value
    hand_back = _hand_back_files(layout)
    script = ["-c", f"{_RUN}{hand_back}\nexit $status", "sh", *argv]

    container = plan["container"]
    if container:
        ending = [image.program, "exec", container, "sh", "-c", _KILL_MARKED + hand_back, "sh", mark]
        with guard_with_command(ending):
            return subprocess.call([image.program, "exec", *options, container, "sh", *script], env=client_env)
    with reserved_name(image.program) as name:
        run = ["run", "--rm", "--pull", "never", "--name", name, *layout.arguments(), *options]
        return subprocess.call([image.program, *run, "--entrypoint", "sh", image.id, *script], env=client_env)


def _variables_inside(given: Mapping[str, str], host: Mapping[str, str], layout: Layout) -> dict[str, str]:
    """Leave out what describes this machine, so that the image's own values hold."""
    variables = {}
    for name, value in given.items():
        if name != "PATH" and value != host.get(name):
            variables[name] = value
    shared = [folder for folder in given.get("PATH", "").split(os.pathsep) if layout.shares(folder)]
    variables["UPPER_PATH_FIRST"] = "".join(f"{folder}:" for folder in shared)
    return variables


def _hand_back_files(layout: Layout) -> str:
    """Return shell lines that give new files to their folder's owner. Under Docker on Linux they belong to root."""
    return f"""
for folder in {shlex.join(layout.writable)}; do
  owner=$(stat -c %u:%g "$folder") && [ "$owner" != 0:0 ] && chown -hR "$owner" "$folder"
done 2>/dev/null"""


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
