"""`upper demo`: a real repair of a bundled skill, in a repository of its own."""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from upper.cli.flags import AsJson
from upper.cli.output import FAILED, INTERRUPTED, OK, print_json
from upper.evaluate.options import TrialOptions
from upper.system.bundled import bundled
from upper.system.events import Notice, emit

EXAMPLE = "commit-message"

# Not the shared flag: that reads UPPER_FIXER, and a demo must never spend money unasked.
DemoFixer = Annotated[
    str | None,
    Option(metavar="MODEL", help="Test and repair with this model. Default: the embedded one, which is free."),
]


def demo(fixer: DemoFixer = None, as_json: AsJson = False) -> int:
    """Repair a bundled skill in a scratch repository, and print the branch and its diff.

    It needs no key: a small model is downloaded once and runs on this machine. The repository is kept.
    """
    from upper.evaluate.budget import Limits
    from upper.models.select import EMBEDDED_MODEL, open_model, warm_up
    from upper.repair.fix import fix_skills
    from upper.repair.lifecycle import repair_status
    from upper.report.summary import print_fix
    from upper.report.terminal import showing
    from upper.report.text import diff_text, plain
    from upper.skill.find import SkillLocation

    model = fixer or EMBEDDED_MODEL
    options = TrialOptions(fixer=model)
    with showing(as_json) as console:
        open_model(model)
        warm_up(model)
        location = SkillLocation(_scratch_copy())
        emit(Notice(f"The skill in {location.root} fails its evals. {model} runs it, and will now repair it."))
        outcome = fix_skills([location], options, Limits())
        branch, diff = outcome.skills[0].branch, repair_status(location, options).diff
        if as_json:
            print_json({**outcome.model_dump(mode="json"), "path": str(location.root), "branch": branch, "diff": diff})
        else:
            if diff:
                console.print(plain(f"\nOn the branch {branch}:", "bold"), diff_text(diff), sep="\n", soft_wrap=True)
            print_fix(console, outcome)
    return {"passed": OK, "interrupted": INTERRUPTED}.get(outcome.status, FAILED)


def _scratch_copy() -> Path:
    """The example as the one commit of a new repository."""
    from upper.skill.snapshot import Snapshot
    from upper.system.git import Git

    repository = Path(tempfile.mkdtemp(prefix="upper-demo-")).resolve()
    Snapshot.read(bundled(f"examples/{EXAMPLE}")).write(repository / EXAMPLE)
    # The user's own settings may ask for hooks or a signature, or give no name.
    git = Git(repository, {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"})
    git("-c", "init.defaultBranch=main", "init", "--quiet")
    git("add", EXAMPLE)
    git("-c", "user.name=upper", "-c", "user.email=upper@localhost", "commit", "--quiet", "-m", "Add the skill")
    return repository / EXAMPLE
