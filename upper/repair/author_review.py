"""`upper review`: choose the outputs to show the author, and gather what they say."""

from dataclasses import dataclass
from pathlib import Path

from upper.evaluate.options import TrialOptions
from upper.improve.review.comments import open_comments
from upper.improve.review.feedback import FeedbackStore
from upper.improve.review.importing import import_feedback
from upper.improve.review.outcome import Remark, ReviewOutcome, sum_up
from upper.improve.review.server import ReviewServer
from upper.improve.review.sheet import Sheet, pairs_of, sheet_of_runs
from upper.repair.git.branch import Repair
from upper.repair.git.opening import find_repair
from upper.repair.reopening import reopen_after_deleted_branches
from upper.results.repair import RepairTrials
from upper.results.state import open_state_dir
from upper.skill.diff import unified_diff
from upper.skill.find import SkillLocation
from upper.system.errors import UpperError
from upper.system.files import write_atomic
from upper.system.secrets import redact


def sheet_file(repair: Repair, patch: int | None = None) -> Path:
    """Return where a judged patch's outputs are kept, or with no patch those of the whole repair."""
    return repair.folder / "sheets" / f"{patch or 'repair'}.json"


def repair_diff(repair: Repair) -> str:
    return redact(unified_diff(repair.start.files, repair.tip_files))


def keep_repair_sheet(repair: Repair, trials: RepairTrials) -> None:
    """Keep the suite's outputs from before and after the repair, for the review page."""
    changed = repair.start.subject.installed != repair.tip.subject.installed if repair.start.suite else True
    pairs = pairs_of(trials.before if changed else [], trials.after, repair.tip.cases)
    diff = repair_diff(repair)
    sheet = Sheet(skill=repair.name, pairs=pairs, old_label="before the repair", new_label="repaired", diff=diff)
    sheet.save(sheet_file(repair))


@dataclass
class AuthorReview:
    state: Path
    sheet: Sheet | None
    page: str | None = None

    @classmethod
    def open(cls, location: SkillLocation, options: TrialOptions, patch: int | None = None) -> "AuthorReview":
        state = open_state_dir(location.root, options.state_dir)
        reopen_after_deleted_branches(location, options)
        return cls(state, _sheet_of_repair(find_repair(location, options), patch) or sheet_of_runs(state))

    def serve(self, port: int = 0) -> ReviewServer:
        store = FeedbackStore(self.state)
        store.read()  # Damaged notes are reported here, not in the browser.
        server = ReviewServer(self._require_sheet(), store, port).start()
        self.page = server.url
        return server

    def write_page(self, file: Path) -> None:
        from upper.improve.review.page import draw_page

        sheet, store = self._require_sheet(), FeedbackStore(self.state)
        if file.is_dir() or file.suffix.lower() not in (".html", ".htm"):
            raise UpperError("--static needs the name of an .html file", file)
        for pair in sheet.pairs:
            store.keep_pair(pair)
        write_atomic(file, draw_page(sheet, store.read(), served=False))
        self.page = str(file.absolute())

    def take_in(self, file: Path) -> int:
        return import_feedback(file, self.state)

    def close_comments(self) -> None:
        """Note that the open comments were dealt with outside `fix`."""
        store = FeedbackStore(self.state)
        for comment in open_comments(self.state):
            store.mark_handled(comment.pair.id, comment.words)

    def outcome(self) -> ReviewOutcome:
        remarks = []
        for comment in open_comments(self.state):
            remarks.append(Remark(case=comment.pair.case_id, request=comment.pair.request, comment=comment.words))
        return sum_up(self.sheet, FeedbackStore(self.state).read(), remarks, self.page)

    def _require_sheet(self) -> Sheet:
        if self.sheet is None or not self.sheet.pairs:
            raise UpperError("there is no output to review yet; `upper run` or `upper fix` makes some", self.state)
        return self.sheet


def _sheet_of_repair(repair: Repair | None, patch: int | None) -> Sheet | None:
    """Return the named patch's comparison, else the latest patch's if it was judged, else the whole repair's."""
    if patch is not None:
        if repair is None or not sheet_file(repair, patch).is_file():
            raise UpperError(f"--patch: the open repair has no patch {patch} that was judged with --improve")
        return Sheet.read(sheet_file(repair, patch))
    if repair is None:
        return None
    attempts = repair.journal.attempts
    if attempts and sheet_file(repair, attempts[-1].number).is_file():
        return Sheet.read(sheet_file(repair, attempts[-1].number))
    if repair.has_commits and sheet_file(repair).is_file():
        sheet = Sheet.read(sheet_file(repair))
        if sheet.pairs:
            return sheet
    return None
