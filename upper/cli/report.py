"""`upper report` and `upper compare`."""

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from upper.cli.flags import AsJson, StateDir
from upper.cli.output import FAILED, OK, print_json
from upper.system.errors import UpperError
from upper.system.files import write_atomic
from upper.system.secrets import redact_data

if TYPE_CHECKING:
    from upper.report.compare import Comparison
    from upper.results.run import Run

_COMPARE_FORMATS = ("text", "json", "html", "markdown")


def report(
    result: Annotated[
        Path | None,
        Argument(
            metavar="[RESULT]", help="A result.json, its folder, or a skill. Default: the nearest skill's latest."
        ),
    ] = None,
    formats: Annotated[
        list[str] | None, Option("--format", help="json (the default), junit, html or markdown. Repeat it for several.")
    ] = None,
    output_dir: Annotated[Path | None, Option(help="Where the reports go. Default: beside the result.")] = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> int:
    """Draw a result as HTML, Markdown, JUnit or JSON. It may be upper's, skill-up's or skill-creator's."""
    from upper.report.blocks import labelled, say
    from upper.report.files import FORMATS, check_formats, write_formats
    from upper.report.terminal import showing

    formats = _split(formats or ["json"])
    check_formats(formats)
    with showing(as_json) as console:
        run = _read(result, state_dir)
        source = run.path or result or Path()
        folder = output_dir or (source if source.is_dir() else source.parent)
        if source.resolve() in [(folder / FORMATS[name]).resolve() for name in formats]:
            raise UpperError("the report would overwrite this result; name another --format or --output-dir", source)
        paths = write_formats(run, formats, folder)
        say(console, *(labelled("Wrote", path) for path in paths))
    if as_json:
        print_json({"result": str(source), "reports": [str(path.resolve()) for path in paths]})
    return OK


def compare(
    results: Annotated[
        list[Path], Argument(metavar="BASELINE CANDIDATE...", help="result.json files or their folders.")
    ],
    form: Annotated[str, Option("--format", help="text, json, html or markdown.")] = "text",
    output: Annotated[Path | None, Option(help="Write to this file instead of standard output.")] = None,
    baseline_label: Annotated[str | None, Option(help="A name for the first result.")] = None,
    candidate_label: Annotated[list[str] | None, Option(help="A name for each later result, in order.")] = None,
    fail_on_regression: Annotated[
        bool, Option("--fail-on-regression", help="Exit 1 if a case that passed no longer does.")
    ] = False,
    max_token_increase_percent: Annotated[
        float | None, Option(min=0, metavar="N", help="Exit 1 if tokens rose by more than this.")
    ] = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> int:
    """Compare results with the first: which cases regressed or improved, and what each run used."""
    from upper.report.compare import compare_runs, print_comparison
    from upper.report.terminal import showing

    _check_comparison(results, form, output, candidate_label or [])
    with showing(as_json or form != "text") as console:
        runs = [_read(path, state_dir) for path in results]
        given = dict(enumerate([baseline_label, *(candidate_label or [])]))
        labels = [given.get(index) or label for index, label in enumerate(_default_labels(results))]
        comparison = compare_runs(
            runs, labels, fail_on_regression=fail_on_regression, max_token_increase=max_token_increase_percent
        )
        if output:
            write_atomic(output, _drawn(comparison, runs, form))
        if output or form == "text":
            print_comparison(console, comparison)
    if as_json:
        print_json(comparison.model_dump(mode="json"))
    elif not output and form != "text":
        print(_drawn(comparison, runs, form), end="")
    return OK if comparison.passed else FAILED


def _split(formats: list[str]) -> list[str]:
    return [name.strip() for value in formats for name in value.split(",")]


def _read(path: Path | None, state: Path | None) -> "Run":
    """A skill stands for its latest result."""
    from upper.results.read import latest_run, read_run
    from upper.results.state import state_dir
    from upper.skill.find import find_skill
    from upper.skill.model import SKILL_FILE

    if path and path.name != SKILL_FILE and not (path / SKILL_FILE).is_file():
        return read_run(path)
    root = find_skill(path).root
    if run := latest_run(state_dir(root, state)):
        return run
    raise UpperError("this skill has no result yet; `upper run` makes one", root)


def _check_comparison(results: list[Path], form: str, output: Path | None, labels: list[str]) -> None:
    if len(results) < 2:
        raise UpperError("compare takes a baseline and at least one more result")
    if form not in _COMPARE_FORMATS:
        raise UpperError(f"--format takes {', '.join(_COMPARE_FORMATS)}, not {form!r}")
    if len(labels) >= len(results):
        raise UpperError("there are more --candidate-label values than results after the first")
    if output and output.resolve() in [file.resolve() for path in results for file in (path, path / "result.json")]:
        raise UpperError("--output would overwrite this result", output)


def _default_labels(paths: list[Path]) -> list[str]:
    short = [path.resolve().parent.name if path.name == "result.json" else path.resolve().name for path in paths]
    return short if len(set(short)) == len(short) else [str(path) for path in paths]


def _drawn(comparison: "Comparison", runs: "list[Run]", form: str) -> str:
    from rich.console import Console

    from upper.report.compare import comparison_markdown, print_comparison

    if form == "json":
        return json.dumps(redact_data(comparison.model_dump(mode="json")), ensure_ascii=False, indent=2) + "\n"
    if form == "markdown":
        return comparison_markdown(comparison)
    if form == "html":
        from upper.report.html import comparison_html

        return comparison_html(comparison, runs)
    text = io.StringIO()
    print_comparison(Console(file=text, width=120, color_system=None), comparison)
    return text.getvalue()
