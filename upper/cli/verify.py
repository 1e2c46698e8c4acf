"""`upper verify`."""

import json
import os
import sys
from typing import Annotated

from typer import Option

from upper.cli.flags import AsJson, SkillPath, pairs
from upper.cli.output import FAILED, OK, print_json
from upper.system.errors import UpperError

_MEANINGS = {
    "passed": ("green", "passed"),
    "failed": ("red", "failed: the application is wrong"),
    "error": ("yellow", "error: the check itself did not work, which says nothing of the application"),
}


def verify(
    skill: SkillPath = None,
    inputs: Annotated[list[str] | None, Option("--input", metavar="KEY=VALUE", help="Repeat it for each.")] = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="End the script after this long.")] = 120,
    as_json: AsJson = False,
) -> int:
    """Run a verification skill against a running application.

    Secrets come from the environment, and are masked in all output.
    """
    from upper.report.terminal import showing
    from upper.report.text import clean, plain
    from upper.skill.find import find_skill
    from upper.skill.verification.run import run_verification

    if not timeout > 0:
        raise UpperError(f"--timeout must be more than 0, not {timeout:g}")
    verdict = run_verification(find_skill(skill).root, pairs("--input", inputs), os.environ, timeout)
    if verdict.log.strip():
        print(clean(verdict.log).rstrip(), file=sys.stderr)
    if as_json:
        print_json(verdict.report)
    else:
        style, meaning = _MEANINGS[verdict.status]
        with showing() as console:
            for key, value in verdict.details.items():
                shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
                console.print(plain(f"{key}: {shown}"), soft_wrap=True)
            console.print(plain(meaning, f"bold {style}"))
    return OK if verdict.status == "passed" else FAILED
