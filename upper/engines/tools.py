"""File and shell tools for a model, bound to one folder."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, Field

from upper.models.tool_loop import Mask, Tool, ToolFailure
from upper.skill.edit import replace_once
from upper.suite.patterns import compile_pattern, glob_matches
from upper.system.container import Container
from upper.system.errors import UpperError
from upper.system.files import inside, write_atomic
from upper.system.process import run_process
from upper.system.sandbox import confine
from upper.system.secrets import redact
from upper.system.stop import check_stop
from upper.system.text import MAX_TEXT_BYTES, TextStyle, clip, decode

MAX_READ_CHARACTERS = 60_000
MAX_OUTPUT_CHARACTERS = 30_000
MAX_LISTED = 200
_SKIPPED = {".git", "node_modules", "__pycache__", ".venv"}


class ReadArguments(BaseModel):
    file_path: str = Field(description="A file or folder, from the working folder.")
    offset: int = Field(1, ge=0, description="The first line to show, counted from 1.")
    limit: int = Field(2000, ge=1, description="How many lines to show.")


class SearchArguments(BaseModel):
    pattern: str = Field(description="A regular expression (RE2). Start it with (?i) to ignore case.")
    path: str = Field(".", description="The file or folder to search.")
    glob: str | None = Field(None, description="Only files like this, such as *.py.")


class WriteArguments(BaseModel):
    file_path: str
    content: str


class EditArguments(BaseModel):
    file_path: str
    old_string: str = Field(description="Text that stands in the file exactly once.")
    new_string: str


class ShellArguments(BaseModel):
    command: str
    timeout_seconds: int = Field(120, ge=1, le=3600)


def read_tool(root: Path, mask: Mask = redact) -> Tool:
    def run(arguments: ReadArguments) -> str:
        with _opened(root, arguments.file_path) as path:
            if path.is_dir():
                return _capped((_relative(root, file) for file in _files(root, path)), "(no files)")
            lines = _text(path, arguments.file_path)[0].splitlines(keepends=True)
        return _page(lines, max(arguments.offset, 1), arguments.limit, mask)

    return Tool("Read", "Read a text file, or list the files in a folder.", ReadArguments, run)


def search_tool(root: Path, mask: Mask = redact) -> Tool:
    def matches(start: Path, arguments: SearchArguments) -> Iterator[str]:
        pattern = compile_pattern(arguments.pattern)
        globs = [arguments.glob, f"**/{arguments.glob}"] if arguments.glob else []
        for file in _files(root, start) if start.is_dir() else [start]:
            name = _relative(root, file)
            if (globs and not glob_matches(name, globs)) or not (decoded := _decoded(file)):
                continue
            for number, line in enumerate(decoded[0].split("\n"), 1):
                if pattern.search(line):
                    yield f"{name}:{number}: {clip(mask(line), 300)}"

    def run(arguments: SearchArguments) -> str:
        with _opened(root, arguments.path) as start:
            start.stat()
            return _capped(matches(start, arguments), "No line matches.")

    return Tool("Grep", "Find the lines that match a pattern, as file:line: text.", SearchArguments, run)


def write_tool(root: Path) -> Tool:
    def run(arguments: WriteArguments) -> str:
        with _opened(root, arguments.file_path) as path:
            if path.is_dir():
                raise ToolFailure(f"{arguments.file_path} is a folder.")
            old = _decoded(path)
            data = old[1].encode(arguments.content.replace("\r\n", "\n")) if old else arguments.content.encode()
            write_atomic(path, data, 0o755 if data.startswith(b"#!") and not path.exists() else None)
        return f"Wrote {arguments.file_path}."

    return Tool("Write", "Create a file, or replace all of it.", WriteArguments, run)


def edit_tool(root: Path) -> Tool:
    def run(arguments: EditArguments) -> str:
        with _opened(root, arguments.file_path) as path:
            text, style = _text(path, arguments.file_path)
            write_atomic(path, style.encode(replace_once(text, arguments.old_string, arguments.new_string)))
        return f"Edited {arguments.file_path}."

    return Tool("Edit", "Replace one exact piece of a text file.", EditArguments, run)


def shell_tool(
    root: Path,
    env: Mapping[str, str],
    *,
    hidden: Sequence[Path] = (),
    network: bool = True,
    writable: Sequence[Path] = (),
    mask: Mask = redact,
    container: Container | None = None,
) -> Tool:
    def run(arguments: ShellArguments) -> str:
        shell = [shutil.which("bash") or "/bin/sh", "-c", arguments.command]
        try:
            if container:
                argv = container.command(["bash", "-c", arguments.command])
            else:
                argv = confine(shell, writable=[root, *writable], hidden=hidden, network=network)
            done = run_process(argv, cwd=root, env={**env, "PWD": str(root)}, timeout=arguments.timeout_seconds)
        except (OSError, ValueError) as error:
            raise ToolFailure(f"The command could not start: {error}") from error
        streams = [done.stdout.rstrip(), f"[stderr]\n{done.stderr.rstrip()}" if done.stderr.strip() else ""]
        # Masked before it is cut, or half of a key might get through.
        output = clip(mask("\n".join(filter(None, streams))), MAX_OUTPUT_CHARACTERS)
        if done.timed_out:
            raise ToolFailure(f"{output}\n[ended after {arguments.timeout_seconds} s]".lstrip())
        if done.exit_code:
            raise ToolFailure(f"{output}\n[exit code {done.exit_code}]".lstrip())
        return output or "(no output)"

    description = "Run a shell command in the working folder. Each call starts afresh, and only that folder is kept."
    return Tool("Bash", description + ("" if network else " There is no network."), ShellArguments, run)


@contextmanager
def _opened(root: Path, name: str) -> Iterator[Path]:
    """The path, if it is inside `root`. What goes wrong with it is told to the model."""
    path = inside(root, name)
    if path is None:
        raise ToolFailure(f"{name} is outside the working folder.")
    try:
        yield path
    except OSError as error:
        raise ToolFailure(f"{name}: {error.strerror}.") from error
    except (UpperError, ValueError) as error:
        raise ToolFailure(f"{name}: {error}") from error


def _decoded(path: Path) -> tuple[str, TextStyle] | None:
    """Opening a pipe would block for ever, so only regular files are read."""
    readable = path.is_file() and os.access(path, os.R_OK) and path.stat().st_size <= MAX_TEXT_BYTES
    return decode(path.read_bytes()) if readable else None


def _text(path: Path, name: str) -> tuple[str, TextStyle]:
    size = path.stat().st_size
    if (decoded := _decoded(path)) is None:
        raise ToolFailure(f"{name} is not a text file that this tool can read ({size} bytes).")
    return decoded


def _page(lines: list[str], first: int, limit: int, mask: Mask) -> str:
    shown: list[str] = []
    room = MAX_READ_CHARACTERS
    for line in lines[first - 1 : first - 1 + limit]:
        if shown and len(line) > room:
            break
        shown.append(line if len(line) <= room else clip(mask(line), room))
        room -= len(line)
    if not shown:
        return f"(the file has {len(lines)} lines)" if lines else "(empty file)"
    last = first + len(shown) - 1
    more = f"\n[lines {first}-{last} of {len(lines)}; go on with offset {last + 1}]" if last < len(lines) else ""
    return "".join(shown) + more


def _files(root: Path, folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        check_stop()
        folders[:] = sorted(set(folders) - _SKIPPED)
        yield from (Path(parent, name) for name in sorted(names) if inside(root, Path(parent, name)))


def _relative(root: Path, path: Path) -> str:
    return path.relative_to(root.resolve()).as_posix()


def _capped(lines: Iterator[str], if_none: str) -> str:
    shown = [line for line, _ in zip(lines, range(MAX_LISTED + 1), strict=False)]
    if len(shown) > MAX_LISTED:
        shown[-1] = "[more were left out; narrow the request]"
    return "\n".join(shown) or if_none
