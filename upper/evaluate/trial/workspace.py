"""A trial's workspace, set up in skill-up's order."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from upper.engines.borrowed import Borrowed
from upper.engines.home import with_home
from upper.engines.protocol import InstalledSkill, Job
from upper.engines.registry import skills_dir
from upper.evaluate.engine_choice import is_agent_cli
from upper.evaluate.faults import Deadline, TrialFault
from upper.evaluate.install import Installation, destination, selected, skill_name_of
from upper.evaluate.request import TrialRequest
from upper.evaluate.requirements import with_requirements
from upper.evaluate.trial.container import trial_container
from upper.evaluate.trial.stubs import with_stubs
from upper.evaluate.trial.variables import trial_variables, with_model_key
from upper.skill.snapshot import Snapshot
from upper.suite.model import EngineConfig, GitContext, Scaffold
from upper.system.container import Container
from upper.system.events import Notice, emit
from upper.system.files import inside, remove_tree, scratch_dir
from upper.system.process import Finished, run_process
from upper.system.sandbox import confine
from upper.system.secrets import redact
from upper.system.text import clip

_SHARED_SKILLS = ".agents/skills"
_COMMITTER = ("-c", "user.name=upper", "-c", "user.email=upper@localhost", "-c", "commit.gpgsign=false")


class Workspace:
    def __init__(self, request: TrialRequest, root: Path, path: Path | None = None) -> None:
        self.request = request
        self.path = path or request.workspace or root / "workspace"
        self.path.mkdir(exist_ok=True)
        self.env = trial_variables(request, self.path) | request.case.agent.env
        self.installations: list[Installation] = []
        self.borrowed = Borrowed()
        self.container: Container | None = None
        self.closing = ExitStack()
        self._root = root
        self._folders = 0

    def new_folder(self) -> Path:
        """Outside the workspace, and gone with it."""
        self._folders += 1
        folder = self._root / f".scratch-{self._folders}"
        folder.mkdir()
        return folder

    def add_requirements(self) -> None:
        if self.request.engine.name != "prompt" and not self.request.settings.environment.image:
            self.env = with_requirements(self.env, [self.request.files, *self.request.needed.values()])

    def prepare(self, deadline: Deadline) -> None:
        context = self.request.case.context
        environment = self.request.settings.environment
        if environment.image:
            self.container = self.closing.enter_context(trial_container(environment, self.path, self._root))
        for step in environment.setup_steps:
            self._must(f"the set-up step `{clip(step, 200)}`", [self._shell, "-c", step], deadline)
        if context.scaffold:
            self._run_scaffold(context.scaffold, deadline)
        if self.request.configuration == "with_skill":
            self._install_skills()
        if context.repo_fixture:
            context.repo_fixture.write(self.path)
        if context.git:
            self._start_repository(context.git, deadline)
        for name, data in context.files.items():
            self._write(name, data)
        if context.git and (patch := context.git.apply_diff):
            file = self.new_folder() / "change.diff"
            file.write_bytes(patch.data)
            self._must(f"`git apply {patch.path}`", ["git", "apply", str(file)], deadline, file.parent)

    def commit_baseline(self, deadline: Deadline) -> None:
        """As skill-up does before a model judge, whose suites may count on it."""
        if (self.path / ".git").exists() and not self.request.workspace:
            self._must("`git add`", ["git", "add", "-A"], deadline)
            commit = ["commit", "-q", "--no-verify", "--allow-empty", "-m", "skill-up-baseline"]
            self._must("`git commit`", ["git", *_COMMITTER, *commit], deadline)

    def install(self, name: str, files: Snapshot, folder: Path, *, targeted: bool = False) -> Installation:
        installation = Installation(InstalledSkill(name, folder), targeted, self.request.workspace)
        self.installations.append(installation)
        installation.write(files)
        return installation

    def job(self, engine: EngineConfig, api_key: str | None, skills: Sequence[Installation]) -> Job:
        request, scratch = self.request, self.new_folder()
        env = with_stubs(self.env, self.path, scratch)
        # An agent CLI moves its own home, since only it knows which files hold its login.
        if self._temporary_home and not is_agent_cli(engine):
            env = with_home(env, scratch / "home")
        return Job(
            config=engine,
            workspace=self.path,
            scratch=scratch,
            env=with_model_key(env, engine.provider) if request.case.generated and engine.custom else env,
            skills=[installation.skill for installation in skills],
            stand_ins=[value for value in request.settings.environment.env.values() if value != api_key],
            case_id=request.case.id,
            variant=request.configuration,
            max_turns=request.case.max_turns,
            api_key=api_key,
            sandbox=request.sandbox and not self.container,
            container=self.container,
            network=self._network,
            hidden=request.hidden,
            borrowed=self.borrowed,
            temporary_home=self._temporary_home,
        )

    def run(
        self, argv: Sequence[str], timeout: float | None, *folders: Path, env: Mapping[str, str] | None = None
    ) -> Finished:
        """One of the suite's own commands. `folders` are its other places to read and write."""
        variables = {**self.env, **(env or {})}
        if self._temporary_home:
            variables = with_home(variables, self._root / ".home")
        if self.container:
            argv = self.container.command(argv)
        elif self.request.sandbox:
            writable = [self.path, self._root / ".home", *folders]
            argv = confine(argv, writable=writable, hidden=self.request.hidden, network=self._network)
        return run_process(argv, cwd=self.path, env=variables, timeout=timeout)

    @property
    def _shell(self) -> str:
        if self.container:
            return "bash"
        return shutil.which("bash") or "/bin/sh"

    @property
    def _temporary_home(self) -> bool:
        # A container's home holds nothing of the user's, and may hold what the set-up steps installed.
        if self.container:
            return False
        return self.request.case.generated or self.request.settings.environment.agent_home == "temporary"

    @property
    def _network(self) -> bool:
        enforced = self.request.sandbox or self.container
        return not (enforced and self.request.settings.environment.network_policy == "deny_all")

    def _run_scaffold(self, scaffold: Scaffold, deadline: Deadline) -> None:
        folder = self.new_folder()
        scaffold.files.write(folder)
        self._must(f"the script {scaffold.script}", [self._shell, str(folder / scaffold.script)], deadline, folder)
        # It holds other cases' files too, which the agent must not find.
        remove_tree(folder)

    def _install_skills(self) -> None:
        request, folder_of_skills = self.request, skills_dir(self.request.engine)
        own: Path | None = None
        for source in request.settings.skills:
            name = request.skill_name if source.files is None else skill_name_of(source)
            folder = destination(source, name, self.path, folder_of_skills)
            if any(other.skill.folder == folder for other in self.installations):
                raise TrialFault("setup", f"the skill {name} would overwrite another; give each its own `target`")
            files = selected(source, request.files if source.files is None else source.files)
            self.install(name, files, folder, targeted=bool(source.target))
            own = folder if source.files is None else own
        if own:
            # Beside the skill, as in the user's folder, so that `../other/scripts` resolves.
            beside = self.path / _SHARED_SKILLS if own == request.workspace else own.parent
            for name, files in request.needed.items():
                if all(name != other.skill.name for other in self.installations) and inside(beside, name):
                    self.install(name, files, beside / name)

    def _start_repository(self, git: GitContext, deadline: Deadline) -> None:
        if git.init:
            self._must("`git init`", ["git", "init", "-q"], deadline)
        for name, url in git.remotes.items():
            self._must(f"`git remote add {name}`", ["git", "remote", "add", "--", name, url], deadline)
        if git.checkout:
            unborn = self.run(["git", "rev-parse", "-q", "--verify", "HEAD"], deadline.left()).exit_code
            switch = ["-b", git.checkout] if unborn else [git.checkout, "--"]
            self._must(f"`git checkout {git.checkout}`", ["git", "checkout", "-q", *switch], deadline)

    def _write(self, name: str, data: bytes) -> None:
        if not (path := inside(self.path, name)):
            raise TrialFault("setup", f"context.files: {name!r} leaves the workspace")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def _must(self, what: str, argv: Sequence[str], deadline: Deadline, *folders: Path) -> None:
        # Git must not find a repository that happens to hold the temporary folder.
        ceiling = self._root if self.request.workspace else self.path.parent
        done = self.run(argv, deadline.left(), *folders, env={"GIT_CEILING_DIRECTORIES": str(ceiling)})
        if done.timed_out:
            raise TrialFault("timeout", f"{what} timed out after {deadline.seconds} s")
        if done.exit_code:
            detail = clip(redact(done.stderr or done.stdout).strip(), 1500)
            raise TrialFault("setup", f"{what} exited with code {done.exit_code}: {detail}".rstrip(": "))


@contextmanager
def workspace_for(request: TrialRequest) -> Iterator[Workspace]:
    """Yield a workspace that is cleared away afterwards, unless it is the user's own or is to be kept."""
    kept = None
    if request.keep_workspace and not request.workspace:
        # Apart from the scratch folders, in which engines keep copies of logins.
        kept = Path(tempfile.mkdtemp(prefix="upper-")).resolve() / "workspace"
    with scratch_dir() as root:
        workspace = Workspace(request, root, kept)
        try:
            with workspace.closing:
                yield workspace
        finally:
            if request.workspace:
                workspace.borrowed.give_back()
                for installation in reversed(workspace.installations):
                    installation.undo()
            if kept:
                emit(Notice(f"The workspace of {request.case.id} is kept in {kept}"))
