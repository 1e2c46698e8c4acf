"""Write the stand-in commands that keep a generated case away from real services."""

import hashlib
import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from pydantic import BaseModel, Field

from upper.evaluate.trial.stubs import STUBS
from upper.skill.snapshot import Snapshot
from upper.system.agents import AGENTS

_OUTSIDE = re.compile(
    r"(?:^|[`$(|;&\"'])[ \t]*(?:sudo +)?(gh|glab|curl|wget|ssh|scp|sftp|rsync|kubectl|helm|docker|podman|terraform"
    r"|pulumi|aws|az|gcloud|gsutil|aliyun|vercel|netlify|flyctl|heroku|wrangler|firebase|stripe|psql|mysql|mongosh"
    r"|redis-cli|cypher-shell|sendmail|twine|ansible-playbook|systemctl|launchctl|crontab|apt-get|brew|sudo"
    r"|git(?=\W+(?:push|pull|fetch|clone|send-email)\b))(?=[ `\"']|$)",
    re.MULTILINE,
)
_NETWORK_CODE = re.compile(
    r"^\s*(?:import|from)\s+(?:requests|httpx|aiohttp|urllib3|urllib\.request|http\.client|smtplib|boto3|paramiko)\b"
    r"|\burlopen\(|\bfetch\(|\baxios\b",
    re.MULTILINE,
)
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts")
# Agents and the stubs themselves run on these.
_ESSENTIAL = re.compile(
    r"(?:ba|z|da)?sh|env|python[\d.]*|node|cat|ls|rm|mv|cp|mkdir|sed|grep|rg|find|echo|printf|cd|bwrap|"
    + "|".join(agent.program for agent in AGENTS.values())
)
# Only git's dealings with other machines are stubbed, since a case needs the rest of it.
_REAL_GIT = """\
case "$words" in *'|push|'*|*'|pull|'*|*'|fetch|'*|*'|clone|'*|*'|send-email|'*) exit 0 ;; esac
IFS=:
for folder in $PATH; do
  if [ -x "$folder/git" ] && [ ! "$folder/git" -ef "$0" ]; then exec "$folder/git" "$@"; fi
done
exit 127"""


class StubAnswer(BaseModel):
    when: str = Field("", description="Words that the arguments hold, in this order. Empty matches every call.")
    output: str = ""
    exit_code: int = 0


class Stub(BaseModel):
    command: str = Field(description="The program's bare name.")
    answers: list[StubAnswer] = []


def outside_commands(files: Snapshot) -> list[str]:
    """The programs that the skill runs which act beyond the working folder."""
    return sorted({name for file in files.values() for name in _OUTSIDE.findall(file.text or "")})


def network_scripts(files: Snapshot) -> list[str]:
    """Scripts that open connections themselves, which no stub command can stop."""
    return [path for path, file in files.items() if path.endswith(_SCRIPTS) and _NETWORK_CODE.search(file.text or "")]


def marker(call: str) -> str:
    """The file that a stub leaves when it is called like this."""
    words = call.split()
    name = "-".join(re.findall(r"[A-Za-z0-9]+", call))[:60]
    exact = name.split("-") == words
    return f"{STUBS}/ran-{name}" + ("" if exact else f"-{hashlib.sha256(repr(words).encode()).hexdigest()[:6]}")


def stub_problems(stubs: Sequence[Stub], watched: Sequence[str]) -> Iterator[str]:
    for name in dict.fromkeys([*(stub.command for stub in stubs), *_programs(watched)]):
        if not re.fullmatch(r"[A-Za-z0-9][\w.+-]{0,63}", name, re.ASCII):
            yield f"{name!r} cannot be stubbed or watched: give the bare name of a program on PATH"
        elif _ESSENTIAL.fullmatch(name):
            yield f"`{name}` cannot be stubbed or watched, as the agent needs it; check its effect on files instead"
    if any(not 0 <= answer.exit_code <= 255 for stub in stubs for answer in stub.answers):
        yield "a stub's exit_code is between 0 and 255"


def stub_files(stubs: Sequence[Stub], watched: Sequence[str], also: Collection[str]) -> dict[str, str]:
    """A script for each stub, each program in a `watched` call, and each of `also`."""
    files = {}
    for name in sorted({*(stub.command for stub in stubs), *_programs(watched), *also}):
        answers = [answer for stub in stubs if stub.command == name for answer in stub.answers]
        files[f"{STUBS}/{name}"] = _script(name, answers, [call for call in watched if call.split()[:1] == [name]])
    return {**files, f"{STUBS}/.gitignore": "*\n"} if files else {}


def _programs(calls: Sequence[str]) -> list[str]:
    return [word for call in calls for word in call.split()[:1]]


def _script(name: str, answers: Sequence[StubAnswer], watched: Sequence[str]) -> str:
    lines = ["#!/bin/sh"]
    if answers or watched or name == "git":
        lines.append('words=; for word in "$@"; do words="$words|$word|"; done')
    for call in watched:
        left = marker(call).removeprefix(STUBS)
        lines.append(f'case "$words" in {_pattern(call.split()[1:])}) : > "${{0%/*}}{left}" ;; esac')
    for answer in sorted(answers, key=lambda answer: -len(answer.when.split())):
        words = answer.when.split()
        pattern = _pattern(words[1:] if words[:1] == [name] else words)
        say = f"printf '%s\\n' {shlex.quote(answer.output.rstrip())}; " if answer.output.strip() else ""
        lines.append(f'case "$words" in {pattern}) {say}exit {answer.exit_code} ;; esac')
    return "\n".join([*lines, _REAL_GIT if name == "git" else "exit 0", ""])


def _pattern(words: Sequence[str]) -> str:
    """A plain word must be a whole argument; an address or a path may be part of one."""
    parts = (shlex.quote(f"|{word}|" if re.fullmatch(r"[\w-]+", word) else word) for word in words)
    return "*" + "".join(f"{part}*" for part in parts)
