"""`upper validate`, `list-cases` and `import`."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from upper.cli.flags import AsJson, ChangedSince, SkillPath, SkillPaths
from upper.cli.output import FAILED, OK, print_json
from upper.system.errors import Problem, UpperError
from upper.system.text import plural

if TYPE_CHECKING:
    from upper.skill.find import SkillLocation
    from upper.suite.validate import Validation


def validate(skills: SkillPaths = None, changed_since: ChangedSince = None, as_json: AsJson = False) -> int:
    """Check suites without running them. Exits 1 if any has an error."""
    from upper.skill.find import find_skills

    results, without_suite = _validate_all(find_skills(skills, changed_since), skills or [], changed_since)
    valid = all(result.valid for result in results)
    if as_json:
        print_json(
            {
                "valid": valid,
                "cases": sum(result.cases for result in results),
                "problems": [asdict(problem) for result in results for problem in result.problems],
                "skills": [{**asdict(result), "valid": result.valid} for result in results],
                "without_suite": without_suite,
            }
        )
    else:
        _print_validations(results, without_suite)
    return OK if valid else FAILED


def _validate_all(
    locations: "list[SkillLocation]", named: list[Path], changed_since: str | None
) -> "tuple[list[Validation], list[str]]":
    """A skill that a search turned up may lack a suite; one that the user named may not."""
    from upper.author.soundness import passes_for_nothing
    from upper.suite.load import NoSuite, how_to_get_a_suite
    from upper.suite.validate import Validation, validate_suite

    demanded = {(path if path.is_dir() else path.parent).resolve() for path in named}
    results, without_suite = [], []
    for location in locations:
        try:
            results.append(validate_suite(location, passes_for_nothing))
        except (UpperError, OSError) as fault:
            if len(locations) == 1 and changed_since is None:
                raise
            if isinstance(fault, NoSuite) and (changed_since or location.root not in demanded):
                without_suite.append(str(location.root))
                continue
            message = fault.message if isinstance(fault, UpperError) else str(fault)
            problem = Problem("error", message, str(location.root))
            results.append(Validation(location.root.name, str(location.root), problems=[problem]))
    if not results and changed_since is None:
        names = ", ".join(os.path.relpath(root) for root in without_suite)
        raise NoSuite(f"none of these {len(locations)} skills has a suite ({names}); {how_to_get_a_suite()}")
    return results, without_suite


def _print_validations(results: "list[Validation]", without_suite: list[str]) -> None:
    from upper.report.terminal import showing
    from upper.report.text import plain

    with showing() as console:
        for result in results:
            _print_problems(result.problems)
            errors = sum(problem.severity == "error" for problem in result.problems)
            warnings = len(result.problems) - errors
            counts = [
                plural(n, noun) for n, noun in ((result.cases, "case"), (errors, "error"), (warnings, "warning")) if n
            ]
            verdict, style = ("valid", "green") if result.valid else ("invalid", "red")
            console.print(plain(f"{result.skill}: {verdict} ({', '.join(counts)})", style), soft_wrap=True)
        for root in without_suite:
            console.print(plain(f"{root}: no suite", "dim"), soft_wrap=True)
        if len(results) > 1:
            console.print(f"{sum(result.valid for result in results)} of {len(results)} suites are valid.")
        elif not results and not without_suite:
            console.print("No skill has changed.")


def _print_problems(problems: Sequence[Problem]) -> None:
    from upper.report.summary import print_problems
    from upper.report.terminal import showing

    if problems:
        with showing() as console:
            print_problems(console, problems)


def list_cases(skill: SkillPath = None, as_json: AsJson = False) -> int:
    """List a suite's cases. One that cannot be read is listed with its error."""
    from upper.skill.find import find_skill
    from upper.suite.load import load_suite

    location = find_skill(skill)
    suite = load_suite(location.root, location.suite_file)
    shown = {"id", "title", "tag", "file", "line", "should_trigger"}
    rows = [{**case.model_dump(include=shown), "prompt": next(iter(case.inputs), "")} for case in suite.cases]
    if as_json:
        broken = [{"id": case_id, **asdict(problem)} for case_id, problem in suite.broken_cases.items()]
        print_json({"cases": rows, "broken": broken, "problems": [asdict(problem) for problem in suite.problems]})
    else:
        _print_cases([*rows, *({"id": case_id, "tag": "broken", "title": ""} for case_id in suite.broken_cases)])
        _print_problems(suite.problems)
    return OK


def _print_cases(rows: list[dict[str, Any]]) -> None:
    from rich.cells import cell_len, set_cell_size

    from upper.report.terminal import showing
    from upper.report.text import one_line, plain

    cells = [
        (one_line(row["id"]), one_line(row["tag"], 30), one_line(row["title"] or row.get("prompt", ""), 80))
        for row in rows
    ]
    widths = [max((cell_len(row[column]) for row in cells), default=0) for column in (0, 1)]
    lines = ("  ".join(filter(None, [*map(set_cell_size, row, widths), row[2]])).rstrip() for row in cells)
    with showing() as console:
        console.print(plain("\n".join([*lines, plural(len(rows), "case")])), soft_wrap=True)


def import_evals(
    file: Annotated[Path, Argument(metavar="FILE", help="The evals.json.")],
    output: Annotated[Path | None, Option(metavar="DIR", help="Where to write. Default: beside the file.")] = None,
    as_json: AsJson = False,
) -> int:
    """Convert an evals.json to skill-up's eval.yaml and case files. Nothing is overwritten."""
    from upper.report.terminal import showing
    from upper.report.text import plain
    from upper.suite.convert import import_suite

    files, cases, warnings = import_suite(file, output)
    if as_json:
        problems = [asdict(problem) for problem in warnings]
        print_json({"path": str(files[-1]), "cases": len(cases), "files": list(map(str, files)), "problems": problems})
        return OK
    _print_problems(warnings)
    with showing() as console:
        next_step = f"Next: upper run {shlex.quote(str(files[-1]))}"
        console.print(plain(f"Wrote {files[-1]} with {plural(len(cases), 'case')}.\n{next_step}"), soft_wrap=True)
    return OK
