"""What an eval writer works with: tools to look into the skill, and a place to make inputs and try judge scripts."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from upper.author.draft import Draft
from upper.documents import read_document
from upper.evaluate.subject import Subject
from upper.investigate.shell import Shell
from upper.investigate.tools import InvestigatingTools, input_files, is_dotenv
from upper.models.tool_loop import ToolFailure
from upper.results.state import state_dir
from upper.skill.credentials import find_credentials
from upper.skill.snapshot import File, Snapshot
from upper.suite.model import Case
from upper.system.secrets import redact
from upper.system.text import clip

MAX_INPUT_BYTES = 10 * 2**20
_BROKEN_SCRIPT = ("SyntaxError", "IndentationError", "ModuleNotFoundError", "ImportError", "NameError")


class Workbench(InvestigatingTools):
    """The skill without its suite, and a shell that has no network and cannot see the user's folder."""

    def __init__(self, subject: Subject, cases: Sequence[Case] = (), hidden: Sequence[Path] = ()) -> None:
        """The inputs of `cases` are laid out in `../inputs/<id>/`, for as long as they stay small."""
        super().__init__(Shell(subject, [subject.home, state_dir(subject.home), *hidden], network=False))
        room = MAX_INPUT_BYTES
        for case in cases:
            files = input_files(case)
            size = sum(len(file.data) for file in files.values())
            if files and size <= room:
                self.shell.beside[f"inputs/{case.id}"] = files
                room -= size

    def allowed(self, written: str) -> str:
        path = super().allowed(written)
        if is_dotenv(path):
            raise ToolFailure(f"{path} may hold the user's keys, so it is not shown or copied.")
        return path

    def problems_of(self, draft: Draft) -> list[str]:
        """Return why a draft cannot be a case. Its copies must exist, and its judge script must work."""
        problems = draft.problems()
        if problems or draft.should_trigger is not None:
            return problems
        for copy in draft.copied_files:
            problems += self._copy_problems(copy.source, copy.path)
        if draft.judge_script.strip() and not problems:
            problems += self._script_problems(draft)
        return problems

    def case_of(self, draft: Draft, case_id: str, description: str, outside_commands: Collection[str]) -> Case:
        """Return the case, with its copied files as they are now. The draft must have no problems."""
        return draft.to_case(case_id, description, outside_commands, self._copies(draft))

    def _copies(self, draft: Draft) -> Mapping[str, bytes]:
        if draft.should_trigger is not None:
            return {}
        return {copy.path: self.file_at(copy.source).data for copy in draft.copied_files}

    def _copy_problems(self, source: str, path: str) -> list[str]:
        try:
            file = self.file_at(source)
        except ToolFailure as failure:
            return [str(failure)]
        if len(file.data) > MAX_INPUT_BYTES:
            return [f"{source} is larger than {MAX_INPUT_BYTES >> 20} MiB; make a smaller input"]
        text = file.text or ""
        if find_credentials(text) or redact(text) != text:
            return [f"{source} holds what looks like a real credential; use an obvious placeholder"]
        if read_document(path, file.data).corrupt and not read_document(source, file.data).corrupt:
            return [f"{source} is not the kind of file that the name {path} promises"]
        return []

    def _script_problems(self, draft: Draft) -> list[str]:
        """Run the script on a folder in which nothing was done. It must start, and it or another check must fail."""
        untouched = input_files(self.case_of(draft, "idle", "", ()))
        script = Snapshot({"judge.py": File(draft.script_bytes), "reply.txt": File(b"")})
        shell = Shell(self.subject, self.shell.hidden, network=False, beside={"idle": untouched, "judge": script})
        env = {"EVAL_FINAL_MESSAGE": "", "EVAL_FINAL_MESSAGE_PATH": "../judge/reply.txt", "EVAL_EXIT_CODE": "0"}
        done = shell.run("python3 ../judge/judge.py", Snapshot(), start_in="idle", env=env)
        last_line = done.stderr.strip().rpartition("\n")[2]
        if last_line.startswith(_BROKEN_SCRIPT):
            return [f"`judge_script` cannot run: {clip(done.stderr.strip(), 600)}"]
        if done.exit_code == 0 and not draft.has_checks_besides_a_script:
            return ["`judge_script` passes an agent that did nothing; it must exit 1 then"]
        return []
