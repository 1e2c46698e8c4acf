"""`upper review`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from upper.cli.flags import AsJson, SkillPath, StateDir
from upper.cli.output import OK, print_json
from upper.evaluate.options import TrialOptions

if TYPE_CHECKING:
    from rich.console import Console

    from upper.repair.author_review import AuthorReview


def review(
    skill: SkillPath = None,
    patch: Annotated[int | None, Option(min=1, metavar="N", help="Show this judged patch, not the latest.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="Default: a free one.", show_default=False)] = 0,
    no_open: Annotated[bool, Option("--no-open", help="Only print the address.")] = False,
    static: Annotated[Path | None, Option(metavar="FILE", help="Write the page to a file; serve nothing.")] = None,
    feedback: Annotated[
        Path | None, Option("--import", metavar="FILE", help="Read a static page's or skill-creator's feedback.")
    ] = None,
    summary: Annotated[bool, Option("--summary", help="Only print the votes and comments so far.")] = False,
    handled: Annotated[bool, Option("--handled", help="Mark the open comments as dealt with.")] = False,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> int:
    """Compare old and new outputs on a local page, vote blind and comment. The next `fix` works on the comments."""
    from upper.repair.author_review import AuthorReview
    from upper.report.blocks import say
    from upper.report.terminal import showing
    from upper.report.text import one_line, plain
    from upper.skill.find import find_skill
    from upper.system.text import plural

    with showing(as_json) as console:
        session = AuthorReview.open(find_skill(skill), TrialOptions(state_dir=state_dir), patch)
        if feedback:
            say(console, plain(f"Read {plural(session.take_in(feedback), 'note')}."))
        if static:
            session.write_page(static)
            say(console, plain(f"Wrote {static}. Its summary saves a file for `upper review --import FILE`."))
        if handled:
            session.close_comments()
        if not (feedback or static or summary or handled):
            _serve(session, console, port, no_open)
        outcome = session.outcome()
        if not static:
            say(console, *(plain(one_line(line, 1000)) for line in outcome.lines))
    if as_json:
        print_json(outcome.model_dump(mode="json"))
    return OK


def _serve(session: "AuthorReview", console: "Console", port: int, no_open: bool) -> None:
    from upper.improve.review.server import open_in_browser
    from upper.report.blocks import labelled, say
    from upper.report.text import plain

    server = session.serve(port)
    try:
        # Ctrl-C is an ordinary way to end a review, and all is saved by then.
        with suppress(KeyboardInterrupt):
            say(console, labelled("Review:", server.url), plain("Press Finish on the page, or Ctrl-C here.", "dim"))
            if not no_open:
                open_in_browser(server.url)
            server.finished.wait()
    finally:
        server.close()
