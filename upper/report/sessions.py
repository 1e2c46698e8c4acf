"""Show past conversations in the terminal."""

import shlex

from rich.console import Console
from rich.text import Text

from upper.report.blocks import labelled, say
from upper.report.text import MARGIN, one_line, plain
from upper.results.sessions import Session, Sessions
from upper.system.agents import AGENTS
from upper.system.text import plural

MOST_SHOWN = 30
_LONGEST_LINE = 160


def print_sessions(console: Console, found: Sessions, skill: str) -> None:
    """The latest conversations, and how to repair `skill` from one."""
    say(console, *(plain(problem, "yellow") for problem in found.problems))
    if not found.sessions:
        say(console, Text("No stored conversation used the skill. --all also lists those that did not."))
        return
    for session in found.sessions[:MOST_SHOWN]:
        say(console, *_lines(session), Text())
    troubled = [session for session in found.sessions if session.signals]
    summary = f"{plural(len(found.sessions), 'conversation')}, {len(troubled)} with signs of trouble."
    if len(found.sessions) > MOST_SHOWN:
        summary += f" These are the latest {MOST_SHOWN}; --json lists all."
    example = (troubled or found.sessions)[0]
    command = shlex.join(["upper", "fix", skill, "--session", example.id])
    say(console, Text(summary), labelled("To repair from one:", command))


def _lines(session: Session) -> list[Text]:
    when = session.last_used.astimezone().strftime("%Y-%m-%d %H:%M")
    heading = Text.assemble((when, "bold"), f"  {AGENTS[session.agent].title}  ", (one_line(session.id), "cyan"))
    if not session.used_skill:
        heading.append("  without the skill", "dim")
    lines = [heading, Text.assemble((MARGIN, "dim"), one_line(session.request, _LONGEST_LINE))]
    for signal in session.signals:
        kind = f"{signal.kind.replace('_', ' ')}: "
        lines.append(Text.assemble((MARGIN, "dim"), (kind, "red"), one_line(signal.quote, _LONGEST_LINE)))
    return lines
