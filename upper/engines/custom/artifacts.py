"""Fetch the files that a custom engine says it made."""

import base64
from pathlib import PurePosixPath

from upper.engines.custom.result import ArtifactFile, Artifacts
from upper.engines.isolation import path_on_host
from upper.engines.protocol import Job
from upper.system.events import warn
from upper.system.files import inside
from upper.system.text import MAX_TEXT_BYTES

_DOWNLOAD_SECONDS = 60


def collect(artifacts: Artifacts, job: Job) -> dict[str, bytes]:
    """One that cannot be had is a warning: it does not change what the agent did."""
    files = {"logs.txt": artifacts.logs.encode(errors="replace")} if artifacts.logs else {}
    paths = [path_on_host(job, path) for path in artifacts.generated_files]
    generated = [ArtifactFile(name=path.removeprefix(f"{job.workspace}/"), path=path) for path in paths]
    for item in [*generated, *artifacts.files]:
        try:
            files[_name(item)] = _content(item, job)
        except (OSError, ValueError) as error:
            warn(f"The engine's artifact {item.name!r} was left out: {error}")
    return files


def _name(item: ArtifactFile) -> str:
    path = PurePosixPath(item.name)
    if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in item.name:
        raise ValueError("its name must be a relative path without `..`")
    return str(path)


def _content(item: ArtifactFile, job: Job) -> bytes:
    if sum(source is not None for source in (item.path, item.url, item.content, item.content_base64)) != 1:
        raise ValueError("it needs exactly one of path, url, content and content_base64")
    if item.content is not None:
        return item.content.encode(errors="replace")
    if item.content_base64 is not None:
        return base64.b64decode(item.content_base64)
    if item.url is not None:
        from upper.engines.custom.http import fetch

        status, body = fetch(item.url, _DOWNLOAD_SECONDS)
        if status // 100 != 2:
            raise OSError(f"its URL answered HTTP {status}")
        return body
    path = inside(job.workspace, path_on_host(job, item.path or ""))
    if not path or not path.is_file():
        raise ValueError("its path is not a file in the workspace")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise ValueError(f"it is larger than {MAX_TEXT_BYTES // 2**20} MiB")
    return path.read_bytes()
