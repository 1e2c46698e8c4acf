"""Read a file within limits on size, time and memory."""

import base64
import hashlib
import json
import os
import sys
import threading
from copy import deepcopy
from dataclasses import replace

from upper.documents.kinds import HTML, TEXT, kind_of, read_plain
from upper.documents.model import Document, Picture
from upper.system.files import scratch_dir
from upper.system.process import run_process
from upper.system.secrets import redact
from upper.system.text import clip

MAX_BYTES = 32 * 2**20
MAX_CHARACTERS = 400_000
MAX_SECONDS = 60
_SHORT_PAGE_BYTES = 12_000
_REMEMBERED = 32

_recent: dict[tuple[str, str], Document] = {}
_lock = threading.Lock()


def read_document(name: str, data: bytes) -> Document:
    """Return a file's contents as text and pictures, with secrets masked in the text.

    Nothing in the file makes this raise. A broken file sets `corrupt`, and a limit that was met adds to `left_out`.
    """
    kind = kind_of(name)
    if len(data) > MAX_BYTES:
        return Document(kind, left_out=[f"its contents, since it is larger than {MAX_BYTES >> 20} MiB"])
    if kind == TEXT or (kind == HTML and len(data) <= _SHORT_PAGE_BYTES):
        document = read_plain(name, data)
    else:
        document = _read_once(name, data)
    text = redact(document.text)
    if len(text) > MAX_CHARACTERS:
        document.left_out.append(f"the middle of its text, which is longer than {MAX_CHARACTERS:,} characters")
    return replace(document, text=clip(text, MAX_CHARACTERS))


def _read_once(name: str, data: bytes) -> Document:
    """The judge, the fixer and the report all ask for the same files, so the latest are remembered."""
    key = (name, hashlib.sha256(data).hexdigest())
    with _lock:
        document = _recent.get(key)
    if document is None:
        document = _read_in_child(name, data)
        with _lock:
            _recent[key] = document
            if len(_recent) > _REMEMBERED:
                del _recent[next(iter(_recent))]
    return deepcopy(document)


def _read_in_child(name: str, data: bytes) -> Document:
    """A parser can hang, crash or swell on a hostile file, and PDFium cannot be shared between threads."""
    with scratch_dir() as folder:
        (folder / "input").write_bytes(data)
        env = {"PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in sys.path if path)}
        for variable in ("HOME", "LD_LIBRARY_PATH"):
            if variable in os.environ:
                env[variable] = os.environ[variable]
        argv = [sys.executable, "-m", "upper.documents.worker"]
        done = run_process(argv, cwd=folder, env=env, stdin=name, timeout=MAX_SECONDS)
        if done.timed_out:
            return Document(kind_of(name), left_out=[f"its contents, since reading them took over {MAX_SECONDS} s"])
        if done.exit_code:
            reason = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.exit_code}"
            return Document(kind_of(name), left_out=[f"its contents, since upper's reader failed: {reason}"])
        fields = json.loads((folder / "output.json").read_bytes())
    pictures = []
    for label, media_type, encoded in fields.pop("pictures"):
        pictures.append(Picture(label, media_type, base64.b64decode(encoded)))
    return Document(**fields, pictures=pictures)
