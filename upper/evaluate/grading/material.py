"""What a model judge is shown, and what upper's limits keep from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from upper.documents import Picture, read_document
from upper.documents.showing import show_files
from upper.evaluate.grading.checks import Observed
from upper.evaluate.grading.transcript import TOOL_TEXT_CHARACTERS, transcript_text
from upper.evaluate.grading.views import view_name, view_text, viewed_files
from upper.evaluate.install import selected, skill_name_of
from upper.evaluate.produced import Produced
from upper.skill.diff import unified_diff
from upper.skill.model import SKILL_FILE
from upper.skill.snapshot import File, Snapshot
from upper.suite.model import AgentJudge, Inclusion, JudgeContext, View
from upper.system.secrets import redact

_NOT_KEPT_LISTED = 20


@dataclass(frozen=True)
class Changes:
    """What the agent did to its workspace."""

    before: Snapshot
    after: Snapshot
    reported_diff: str | None = None
    produced: Produced = field(default_factory=Produced)

    @property
    def wrote_nothing(self) -> bool:
        return not (self.produced.files or self.produced.not_kept or self.reported_diff)


@dataclass(frozen=True)
class Exhibit:
    title: str
    file: str
    text: str
    mode: Inclusion
    fitted: bool = False
    """It has been made to fit the room already, and is not cut again."""


@dataclass(frozen=True)
class Viewer:
    """What a judge can take in."""

    room: int
    """Characters for each exhibit. The produced files share one such room."""
    opens_files: bool = False
    takes_pictures: bool = False


@dataclass
class Material:
    exhibits: list[Exhibit] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """What upper's own limits keep from the judge. What the suite's author chose to omit is not listed."""
    corrupt: list[str] = field(default_factory=list)
    """The produced files that are not what their names say."""

    def add(self, title: str, file: str, text: str, mode: Inclusion = "include", *, fitted: bool = False) -> None:
        if text and mode != "omit":
            self.exhibits.append(Exhibit(title, file, redact(text), mode, fitted))


def needs_changes(judge: AgentJudge) -> bool:
    return judge.context.workspace_diff != "omit" or judge.context.generated_files != "omit"


def gather_material(
    context: JudgeContext, seen: Observed, changes: Changes, skill: Snapshot, viewer: Viewer, mentions: str
) -> Material:
    """Return each thing that the agent said, did or wrote, once. `mentions` is text that names the deliverable."""
    material = Material()
    files = _files_to_show(context, changes, viewer)
    material.add("The agent's final reply", "final_message.txt", seen.reply or "(no reply)", context.final_message)
    if context.transcript != "omit":
        transcript, was_cut = transcript_text(seen, context, skill, files)
        material.add("What the agent did", "transcript.txt", transcript, context.transcript)
        if was_cut:
            material.left_out.append(f"the middle of each tool's text that is over {TOOL_TEXT_CHARACTERS} characters")
    if context.focus:
        _add_focus(material, context.focus, seen, viewer, mentions)
    elif context.generated_files != "omit":
        _add_files(material, files, changes.produced.not_kept, viewer, mentions)
    if context.workspace_diff != "omit":
        diff = _diff(changes, context, already_shown=files)
        material.add("Changes to the workspace", "workspace.diff", diff, context.workspace_diff)
    _add_attachments(material, context, viewer)
    return material


def rubrics(judge: AgentJudge, tested: Snapshot) -> dict[str, str]:
    """The text of the judge's skills, for a judge that cannot load them."""
    found = {}
    for source in judge.skills:
        files = selected(source, tested if source.files is None else source.files)
        names = sorted(files, key=lambda name: name != SKILL_FILE)
        texts = [f"--- {name} ---\n{text}" for name in names if (text := files.text(name))]
        found[skill_name_of(source)] = "\n\n".join(texts)
    return found


def _files_to_show(context: JudgeContext, changes: Changes, viewer: Viewer) -> dict[str, bytes]:
    """Return the files that are shown whole. An edit to a text file is plainer in the diff."""
    diff_has_text = context.generated_files != "include" and context.workspace_diff != "omit"
    if context.generated_files == "omit":
        return {}
    files = {}
    for name, data in changes.produced.files.items():
        before = changes.before.get(name)
        if before and before.data == data:
            continue
        is_text = File(data).text is not None and not name.lower().endswith(".pdf")
        if is_text and diff_has_text and (before or viewer.opens_files) and _is_compared(name, data, changes):
            continue
        files[name] = data
    return files


def _is_compared(name: str, data: bytes, changes: Changes) -> bool:
    """A very large file stands in the comparison only by its size."""
    return name in changes.after and changes.after[name].data == data


def _add_files(
    material: Material, files: dict[str, bytes], not_kept: Sequence[str], viewer: Viewer, mentions: str
) -> None:
    shown = show_files(files, viewer.room, mentions, pictures=viewer.takes_pictures)
    text = shown.text
    if not_kept:
        names = ", ".join(not_kept[:_NOT_KEPT_LISTED]) + (", ..." if len(not_kept) > _NOT_KEPT_LISTED else "")
        text = f"{text}\n\n[Also written: {names}]".strip()
        material.left_out.append(f"the contents of {names}, beyond the limits on size and number")
    mode: Inclusion = "file_ref" if viewer.opens_files else "include"
    material.add("Files that the agent wrote", "generated_files.txt", text, mode, fitted=True)
    material.pictures += shown.pictures
    material.left_out += shown.left_out
    material.corrupt += shown.corrupt


def _add_focus(material: Material, focus: View, seen: Observed, viewer: Viewer, mentions: str) -> None:
    files = viewed_files(focus, seen) if focus.source == "file" else {}
    if files:
        _add_files(material, files, (), viewer, mentions)
    else:
        material.add(f"To grade: {view_name(focus)}", "focus.txt", view_text(focus, seen) or "(there is none)")


def _add_attachments(material: Material, context: JudgeContext, viewer: Viewer) -> None:
    for number, asset in enumerate(context.attachments, 1):
        name = PurePosixPath(asset.path).name
        document = read_document(name, asset.data)
        title = f"An attachment from the suite's author: {asset.label or asset.path}"
        material.add(title, f"attachment-{number}-{name}", document.text_with_notes)
        for picture in document.pictures if viewer.takes_pictures else ():
            material.pictures.append(Picture(f"the author's {picture.label}", picture.media_type, picture.data))


def _diff(changes: Changes, context: JudgeContext, already_shown: dict[str, bytes]) -> str:
    changed = []
    for path in changes.before.changes_to(changes.after):
        was_text = changes.before.text(path) is not None
        if was_text or path not in already_shown:
            changed.append(path)
    diff = changes.reported_diff or unified_diff(_texts(changes.before, changed), _texts(changes.after, changed))
    lines = redact(diff).splitlines()
    limit = context.workspace_diff_max_lines or len(lines)
    if len(lines) > limit:
        lines = [*lines[:limit], f"[{len(lines) - limit} more lines]"]
    return "\n".join(lines)


def _texts(files: Snapshot, paths: Iterable[str]) -> Snapshot:
    return Snapshot.of_texts({path: _text(files[path]) for path in paths if path in files})


def _text(file: File) -> str:
    text = file.text
    return f"[binary, {len(file.data)} bytes]" if text is None else text
