"""The embedded model's process: download, quantise once, then answer prompts from standard input."""

import hashlib
import json
import os
import queue
import re
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from upper.models.embedded_messages import Prompt, Report
from upper.system.files import cache_dir, remove_tree

Send = Callable[[Report], None]
QUANTISATION = "Q4K"
# Repositories often hold the weights several times over, in other formats.
NEEDED_FILES = ["model*.safetensors", "model*.index.json", "*config.json", "tokenizer.json", "chat_template.*"]
_REPORT_SECONDS = 0.2
_TOO_LONG = re.compile(r"sequence length|too long", re.IGNORECASE)


class LoadFailed(Exception):
    pass


def load(source: str, send: Send) -> Any:
    from filelock import FileLock

    folder = quantised_folder(source)
    send(Report(text=f"Loading {Path(source).name}"))
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            return _quantise(source, folder, send)
        try:
            parts = sorted(str(part) for part in folder.glob("*.uqff"))
            return _runner(folder, None, from_uqff=parts)
        except BaseException as error:
            # A damaged copy is made again. The runtime's panics are no Exceptions.
            print(f"cannot load {folder}: {error}", file=sys.stderr)
            remove_tree(folder)
            return _quantise(source, folder, send)


def quantised_folder(source: str) -> Path:
    """A new runtime, or new files in a folder of the user's, get a copy of their own."""
    files = sorted(path for path in Path(source).iterdir() if path.is_file()) if os.path.isabs(source) else []
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    digest = hashlib.sha256(repr([source, stamps, version("mistralrs"), QUANTISATION]).encode()).hexdigest()
    return cache_dir() / "models" / f"{Path(source).name}-{digest[:12]}"


def _quantise(source: str, folder: Path, send: Send) -> Any:
    weights = Path(source) if os.path.isabs(source) else _download(source, send)
    if not any(weights.glob("*.safetensors")):
        raise LoadFailed("it has no weights in the safetensors format")
    send(Report(text=f"Quantising {Path(source).name} (only this once)"))
    # The copy gets its name only when it is whole, so an interrupted one is never loaded.
    draft = folder.with_name(f"{folder.name}.partial")
    remove_tree(draft)
    draft.mkdir(parents=True)
    try:
        runner = _runner(weights, QUANTISATION, write_uqff=str(draft / "weights.uqff"))
        draft.rename(folder)
    finally:
        remove_tree(draft)
    return runner


def _runner(folder: Path, quantisation: str | None, **files: str | list[str]) -> Any:
    # Imported by name, because its type stubs refuse its own documented calls.
    runtime = import_module("mistralrs")
    which = runtime.Which.Plain(model_id=str(folder), **files)
    return runtime.Runner(which=which, in_situ_quant=quantisation, token_source="none")


def _download(hub_id: str, send: Send) -> Path:
    from huggingface_hub import snapshot_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Progress(tqdm):  # type: ignore[misc]
        """The hub keeps several bars. The one that counts the bytes written is passed on."""

        reported = 0.0

        def update(self, n: float | None = 1) -> None:
            super().update(n or 0)
            counts_bytes = self.unit == "B" and not self.desc.startswith("Downloading")
            if counts_bytes and self.total and time.monotonic() > self.reported + _REPORT_SECONDS:
                self.reported = time.monotonic()
                send(Report(text=f"Downloading {hub_id}", bytes_done=int(self.n), bytes_total=int(self.total)))

    try:
        return Path(snapshot_download(hub_id, allow_patterns=NEEDED_FILES, ignore_patterns="*/*", tqdm_class=Progress))
    except Exception as error:
        reason = " ".join(str(error).split())[:300]
        raise LoadFailed(f"the download failed; check the name, the network and HF_TOKEN ({reason})") from error


def answer(runner: Any, prompt: Prompt, send: Send, cancelled: Callable[[], bool]) -> None:
    from mistralrs import ChatCompletionRequest

    # Left free, a small model can fill its whole reply with blank lines.
    schema = prompt.reply_schema and {**prompt.reply_schema, "x-guidance": {"whitespace_pattern": r"[ \n]{0,8}"}}
    request = ChatCompletionRequest(
        model="default",
        messages=prompt.messages,
        max_tokens=prompt.max_tokens,
        temperature=prompt.temperature,
        top_p=0.9,
        stream=True,
        # At ten tokens a second, thinking would use up the reply.
        enable_thinking=False,
        grammar=json.dumps(schema) if schema else None,
        grammar_type="json_schema" if schema else None,
    )
    end = Report(number=prompt.number, done=True)
    for chunk in runner.send_chat_completion_request(request):
        if cancelled():
            return
        send(Report(number=prompt.number, text=chunk.choices[0].delta.content or ""))
        end.cut_off = chunk.choices[0].finish_reason == "length"
        if chunk.usage:
            end.input_tokens, end.output_tokens = chunk.usage.prompt_tokens, chunk.usage.completion_tokens
    send(end)


def _read_lines(lines: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        lines.put(line.strip())
    # upper has gone, and nobody else would end this process.
    os._exit(0)


def main(source: str) -> None:
    # The runtime logs to standard output, so reports take its place and the logs join standard error.
    channel = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(2, 1)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_lines, args=(lines,), daemon=True).start()

    def send(report: Report) -> None:
        channel.write(report.model_dump_json(exclude_defaults=True) + "\n")

    try:
        runner = load(source, send)
    except Exception as error:
        send(Report(text=f"cannot load the model: {error}", fault="unavailable"))
        os._exit(1)
    send(Report(done=True))
    for line in filter(None, iter(lines.get, None)):
        prompt = Prompt.model_validate_json(line)
        try:
            answer(runner, prompt, send, lambda: not lines.empty())
        except Exception as error:
            if _TOO_LONG.search(str(error)):
                send(Report(number=prompt.number, text="the request is too long for this model", fault="too_long"))
            else:
                send(Report(number=prompt.number, text=str(error), fault="bad_request"))


if __name__ == "__main__":
    main(sys.argv[1])
