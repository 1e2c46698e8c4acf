"""Rebuild what went wrong in a past conversation, in a form that may go to a model and into a commit."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from upper.results.sessions import Signal
from upper.sessions.account import account_of
from upper.sessions.anonymise import Anonymiser, text_of
from upper.sessions.choose import named_file, stored_conversation
from upper.sessions.episodes import Episode, episodes_of, more_telling
from upper.sessions.events import Conversation, Step
from upper.sessions.inputs import Inputs, rebuild_inputs
from upper.sessions.stores.find import conversation_in, open_stores
from upper.sessions.turns import turns_of
from upper.sessions.usage import SoughtSkill, Usage
from upper.skill.read import read_skill
from upper.system.agents import AGENTS
from upper.system.errors import UpperError
from upper.system.git import Git, repository_of
from upper.system.text import CONTROL_CODES, clip, plural

_PREVIEWED = 600


@dataclass(frozen=True)
class Incident:
    """Secrets are masked in all of it, and personal details replaced."""

    id: str
    agent: str
    time: datetime
    request: str
    correction: str | None
    """The user's own words."""
    signals: list[Signal]
    skill_loaded: bool
    text: str
    """The whole story as a bug report. With `files`, it is all that a model needs to see."""
    files: dict[str, bytes]
    sources: dict[str, str]
    """Where each file comes from."""
    notes: list[str]
    scrub: Callable[[str], str]
    """Makes the same replacements in any other text."""

    def preview(self) -> str:
        """What will go to the model, for the user to read first."""
        when = self.time.astimezone().strftime("%Y-%m-%d %H:%M")
        parts = [f"This will go to the model, from {AGENTS[self.agent].title}'s conversation {self.id} of {when}:"]
        parts.append(self.text)
        for name, data in self.files.items():
            heading = f"{name}, {plural(len(data), 'byte')}, from {self.sources[name]}:"
            parts.append(f"{heading}\n{clip(text_of(data), _PREVIEWED).rstrip()}")
        parts += self.notes
        return CONTROL_CODES.sub("", "\n\n".join(parts))


def rebuild_incident(skill_root: Path, session: str) -> Incident:
    """`session` is `last`, an id or its start, or the path of a conversation's file."""
    skill = SoughtSkill.at(skill_root)
    file = named_file(session)
    if file:
        conversation = conversation_in(file)
        episode = _episode_in(conversation, skill)
        own = _is_own(file, episode, skill_root)
    else:
        with open_stores() as stores:
            conversation = stored_conversation(session, stores, skill)
            episode = _episode_in(conversation, skill)
        own = True
    script_runs = _script_runs(episode, skill)
    inputs = rebuild_inputs(episode, script_runs, _skill_folders(episode, skill_root), own)
    return _anonymised(conversation, episode, script_runs, inputs, skill_root)


def _episode_in(conversation: Conversation, skill: SoughtSkill) -> Episode:
    chosen = None
    for episode in episodes_of(turns_of(conversation.events()), skill):
        chosen = more_telling(chosen, episode)
    if chosen is None:
        raise UpperError(f"--session: the conversation {conversation.id} holds no message from the user")
    return chosen


def _is_own(file: Path, episode: Episode, skill_root: Path) -> bool:
    """A file is the user's own if it lies in a store, or took place in the project at hand."""
    for agent in AGENTS.values():
        if agent.conversations and file.is_relative_to(agent.conversations.path):
            return True
    project = repository_of(skill_root) or skill_root
    return Path(episode.turns[0].cwd or "/").resolve().is_relative_to(project)


def _script_runs(episode: Episode, skill: SoughtSkill) -> list[Step]:
    usage = Usage(skill)
    usage.loaded = episode.skill
    runs: list[Step] = []
    for turn in episode.turns:
        usage.follow(turn)
        runs += filter(usage.runs_script, turn.steps)
    return runs


def _skill_folders(episode: Episode, skill_root: Path) -> list[str]:
    """The skill's own files are no input, unless the user worked in its folder."""
    folders = [str(skill_root)]
    if episode.skill:
        folders.append(episode.skill.folder)
    cwd = episode.turns[0].cwd
    return [folder for folder in folders if folder and not f"{cwd}/".startswith(f"{folder}/")]


def _anonymised(
    conversation: Conversation, episode: Episode, script_runs: list[Step], inputs: Inputs, skill_root: Path
) -> Incident:
    texts = [*_texts_of(episode), *(text_of(file.data) for file in inputs.files)]
    user = Git(skill_root).maybe("config", "user.name") or ""
    anonymiser = Anonymiser(texts, people=[user], public=_public_text(skill_root))
    places = _places(episode, inputs, skill_root)

    def scrub(text: str) -> str:
        for place, short in places:
            text = re.sub(rf"(?<![\w.~-]){re.escape(place)}", short.replace("\\", r"\\"), text)
        return anonymiser.text(text)

    files, sources = {}, {}
    notes = _notes_on(episode, skill_root)
    for file in inputs.files:
        name, data = scrub(file.name), anonymiser.file(file.data)
        if data is None:
            notes.append(f"{name} is left out: only text can be checked for personal details. --file adds it as it is.")
        else:
            files[name], sources[name] = data, file.source
    for name in inputs.missing:
        notes.append(f"{scrub(name)} could not be rebuilt as it was then. If the fault needs it, add it with --file.")
    text = account_of(episode, script_runs, list(files), scrub)
    notes.append(f"{plural(len(anonymiser.replaced), 'personal detail')} replaced. Rules find them, and can miss one.")

    signals = [Signal(kind=signal.kind, quote=scrub(signal.quote)) for signal in episode.signals]
    request = scrub(episode.turns[0].request)
    if not episode.used_skill:
        signals.append(Signal(kind="not_loaded", quote=request))
    return Incident(
        id=conversation.id,
        agent=conversation.agent,
        time=episode.turns[0].time,
        request=request,
        correction=scrub("\n".join(episode.corrections)) or None,
        signals=signals,
        skill_loaded=episode.loaded_in_time,
        text=text,
        files=files,
        sources=sources,
        notes=notes,
        scrub=scrub,
    )


def _texts_of(episode: Episode) -> Iterator[str]:
    yield episode.next_message or ""
    for turn in [*episode.earlier, *episode.turns]:
        yield turn.request
        yield turn.reply
        for step in turn.steps:
            yield step.command
            yield step.content or step.output


def _public_text(skill_root: Path) -> str:
    """The instructions and scripts. Their words are no secret, and a traceback must keep them."""
    files = [skill_root / name for name in ("SKILL.md", *sorted(SoughtSkill.at(skill_root).scripts))]
    return "\n".join(text_of(file.read_bytes()) for file in files if file.is_file())


def _places(episode: Episode, inputs: Inputs, skill_root: Path) -> list[tuple[str, str]]:
    """Paths of the user's machine, and what stands for each. The longest comes first."""
    cwd = episode.turns[0].cwd.rstrip("/")
    home = str(Path.home()).rstrip("/")
    places = {f"{home}/": "~/"} if home else {}
    if cwd:
        places |= {f"{cwd}/": "", cwd: "."}
    for folder in _skill_folders(episode, skill_root):
        places[folder] = "$SKILL"
        if cwd and folder.startswith(f"{cwd}/"):
            places[folder.removeprefix(f"{cwd}/") + "/"] = "$SKILL/"
    for file in inputs.files:
        places[file.path] = file.name
        if file.path.startswith(f"{home}/"):
            places["~" + file.path.removeprefix(home)] = file.name
    return sorted(places.items(), key=lambda place: len(place[0]), reverse=True)


def _notes_on(episode: Episode, skill_root: Path) -> list[str]:
    notes = []
    if episode.used_skill and not episode.signals:
        notes.append("The conversation shows no sign of trouble. Say what was wrong with --problem.")
    if episode.skill and not _same_instructions(read_skill(skill_root).body, episode.skill.text):
        notes.append("The skill's instructions are not the same as in this conversation, so the fault may be gone.")
    return notes


def _same_instructions(now: str, then: str) -> bool:
    # Agents fill in `$ARGUMENTS` and the like.
    return all(line.strip() in then for line in now.splitlines() if "$" not in line)
