"""What the chat's actions share: the skill, the budget, and the checks that come before a step."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeVar

from rich.console import Console

from upper.chat.allowance import Allowance
from upper.chat.consent import Consent
from upper.evaluate.budget import OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.models.tool_loop import ToolFailure
from upper.repair.git.opening import find_repair
from upper.report.blocks import say
from upper.report.text import plain
from upper.skill.find import SkillLocation
from upper.skill.snapshot import Snapshot
from upper.suite.load import load_suite
from upper.suite.model import Suite
from upper.system.errors import UpperError
from upper.system.files import scratch_dir

T = TypeVar("T")
Status = Literal["answered", "passed", "failed", "blocked", "declined", "out_of_budget", "interrupted"]
_NO = "The answer is no, so this was not done. Do not try another way. Tell the user, who can still do this: {}"


class BudgetRefused(Exception):
    """Ends the request, since even a closing word from the model would cost."""


@dataclass
class Progress:
    """Of one request."""

    asks_for_a_change: Callable[[], bool]
    requests: Sequence[str] = ()
    """All that the user has typed so far."""
    status: Status = "answered"
    may_change: bool | None = None
    steps: list[str] = field(default_factory=list)


@dataclass
class ChatContext:
    location: SkillLocation
    options: TrialOptions
    console: Console
    consent: Consent
    allowance: Allowance
    read_only: bool = False
    stays_open: bool = False
    """False for a single request, after which the process ends."""
    has_skill: bool = True
    """False until a chat that was started outside any skill has written one. `location` is then only a folder."""
    progress: Progress = field(default_factory=lambda: Progress(lambda: False))
    _services: set[str] = field(default_factory=set)

    def require(self, question: str, instead: str) -> None:
        if not self.consent.confirm(question, instead):
            raise ToolFailure(f"upper asked the user: {question}\n{_NO.format(instead)}")

    def require_change_wanted(self, what: str) -> None:
        progress = self.progress
        if progress.may_change is None:
            progress.may_change = progress.asks_for_a_change()
        if not progress.may_change:
            self.require(f"You did not ask for a change. Let upper {what}?", "ask for the change in so many words")
            progress.may_change = True

    def spend(self, step: Callable[[], T]) -> T:
        """Run a step that raises OutOfBudget, and again for as long as the user grants more."""
        while True:
            try:
                return step()
            except OutOfBudget as error:
                self.ask_for_more(str(error))

    def ask_for_more(self, why: str) -> None:
        if self.allowance.total.provider_limit:
            say(self.console, plain(f"Stopped, since {why}. The work so far is kept; ask again then.", "yellow"))
            raise BudgetRefused
        question = f"Stopped, since {why}. Spend up to as much again?"
        if not self.consent.confirm(question, "`upper chat --resume` with a larger limit"):
            raise BudgetRefused
        self.allowance.renew()

    def trial_options(self, suite: Suite | None = None) -> TrialOptions:
        """Cases that reach a real service are skipped, unless the user has allowed each of them in this chat."""
        suite = suite or self.suite()
        reaching = {f"{case.id}: {case.needs_service}" for case in (suite.cases if suite else []) if case.needs_service}
        if self.options.allow_services or not reaching:
            return self.options
        if new := sorted(reaching - self._services):
            if not self.allow_services(f"Run the cases that reach a real service ({'; '.join(new)})?"):
                return self.options
            self._services.update(new)
        return replace(self.options, allow_services=True)

    def allow_services(self, question: str) -> bool:
        return self.consent.confirm(question, "the same command with --allow-services")

    @contextmanager
    def copy(self) -> Iterator[Path]:
        """The skill as the next step would see it: the branch while a repair is open. Without its `.env` files."""
        repair = find_repair(self.location, self.options)
        if repair and repair.has_commits:
            files = repair.user.working(repair.require_merged_edits())
        else:
            files = Snapshot.read(self.location.root)
        with scratch_dir() as scratch:
            root = scratch / self.location.root.name
            files.select(lambda path: not Path(path).name.startswith(".env")).write(root)
            yield root

    def suite(self) -> Suite | None:
        with self.copy() as root:
            return self.suite_in(root)

    def suite_in(self, copy: Path) -> Suite | None:
        """None if it does not load. The step that needs it says why."""
        home, named = self.location.root, self.location.suite_file
        if named and named.is_relative_to(home):
            named = copy / named.relative_to(home)
        try:
            return load_suite(copy, named, home=home)
        except UpperError:
            return None
