"""Write the reports of a run or a repair."""

from collections.abc import Sequence
from pathlib import Path

from upper.report.benchmark import benchmark_json, benchmark_markdown
from upper.report.junit import fix_junit, run_junit
from upper.report.markdown import repair_markdown, run_markdown
from upper.results.repair import FixOutcome, RepairTrials, SkillOutcome
from upper.results.run import Run
from upper.system.errors import UpperError
from upper.system.files import write_atomic, write_json
from upper.system.secrets import redact_data

FORMATS = {"json": "report.json", "junit": "report.xml", "html": "report.html", "markdown": "report.md"}


def check_formats(formats: Sequence[str]) -> None:
    for name in formats:
        if name not in FORMATS:
            raise UpperError(f"--format takes {', '.join(FORMATS)}, not {name!r}")


def write_run_reports(run: Run, formats: Sequence[str], folder: Path) -> list[Path]:
    """`benchmark.json` and `benchmark.md`, and one report for each format."""
    benchmark = redact_data(benchmark_json(run))
    write_json(folder / "benchmark.json", benchmark)
    write_atomic(folder / "benchmark.md", benchmark_markdown(benchmark))
    return [folder / "benchmark.json", folder / "benchmark.md", *write_formats(run, formats, folder)]


def write_formats(run: Run, formats: Sequence[str], folder: Path) -> list[Path]:
    check_formats(formats)
    paths = {name: folder / FORMATS[name] for name in formats}
    for name, path in paths.items():
        if name == "json":
            from upper.results.write import result_json

            write_json(path, redact_data(result_json(run)))
        elif name == "html":
            from upper.report.html import run_html

            write_atomic(path, run_html(run))
        else:
            write_atomic(path, run_junit(run) if name == "junit" else run_markdown(run))
    return list(paths.values())


def write_repair_reports(outcome: SkillOutcome, trials: RepairTrials, folder: Path) -> Path:
    """Returns the HTML one."""
    from upper.report.html import repair_html

    alone = FixOutcome(status=outcome.status, spent=outcome.spent, skills=[outcome])
    write_atomic(folder / FORMATS["markdown"], repair_markdown(outcome))
    write_atomic(folder / FORMATS["junit"], fix_junit(alone))
    write_atomic(folder / FORMATS["html"], repair_html(outcome, trials))
    return folder / FORMATS["html"]
