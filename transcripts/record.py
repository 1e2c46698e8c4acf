"""Record scenarios again: `python transcripts/record.py NAME... --fixer MODEL`."""

import argparse
import io
import re
import shlex
import shutil
import sys
import tempfile
from contextlib import redirect_stderr
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from transcripts.scenario import RECORDING, Scenario, scenarios
from upper.models.local_paths import LocalPaths
from upper.models.recording_page import render_recording
from upper.report.text import clean


class _Tee(io.StringIO):
    """Keeps what the terminal is shown."""

    def __init__(self) -> None:
        super().__init__()
        self._terminal = sys.stderr

    def write(self, text: str) -> int:
        print(text, end="", file=self._terminal, flush=True)
        return super().write(text)


def record(scenario: Scenario, fixer: str) -> bool:
    """A run that ends otherwise than expected replaces nothing, and is left in its scratch folder."""
    scratch, script = Path(tempfile.mkdtemp(prefix="upper-transcript-")).resolve(), scenario.script
    with redirect_stderr(_Tee()) as terminal:
        outcome = scenario.play(scratch, ["--fixer", fixer, "--record", str(scratch / RECORDING)])
    if (scratch / RECORDING).is_file():
        page = _page(script.title, [*script.command, "--fixer", fixer], outcome.exit_code, terminal.getvalue(), scratch)
        (scratch / "README.md").write_text(page, encoding="utf-8")
    if unmet := script.expect.unmet_by(outcome):
        print(f"{scenario.folder.name}: {'; '.join(unmet)}. The run is in {scratch}.", file=sys.stderr)
        return False
    for name in (RECORDING, "README.md"):
        shutil.copyfile(scratch / name, scenario.folder / name)
    shutil.rmtree(scratch)
    print(f"{scenario.folder.name}: recorded.", file=sys.stderr)
    return True


def _page(title: str, command: list[str], exit_code: int, terminal: str, scratch: Path) -> str:
    shown = f"$ upper {shlex.join(command)}\n{LocalPaths().scrub(clean(terminal)).strip()}"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    _, _, calls = render_recording(scratch / RECORDING).partition("\n\n")
    return (
        f"# {title}\n\nWritten by `transcripts/record.py`. The command ran in a copy of [skill/](skill) and exited "
        f"with {exit_code}.\n\n## The terminal\n\n{fence}text\n{shown}\n{fence}\n\n## The model calls\n\n{calls}"
    )


def main() -> int:
    known = scenarios()
    parser = argparse.ArgumentParser(description="Record scenarios again, each in a scratch repository.")
    parser.add_argument("names", nargs="+", choices=[*known, "all"], metavar="NAME", help=f"{', '.join(known)} or all")
    parser.add_argument("--fixer", required=True, metavar="MODEL", help="The model to record, such as anthropic/NAME.")
    arguments = parser.parse_args()
    recorded = [
        record(known[name], arguments.fixer) for name in (known if "all" in arguments.names else arguments.names)
    ]
    return 0 if all(recorded) else 1


if __name__ == "__main__":
    sys.exit(main())
