"""The Git remote that branches are pushed to, reached from a full or a shallow clone."""

import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass

from upper.repair.git.repository import Repository

BRANCH_DEPTH = 100
_DEEPEN_BY = (50, 500, 5000)
# Two fetches into a shallow clone would fight over its one `shallow` file.
_FETCHING = threading.Lock()


@dataclass(frozen=True)
class Remote:
    repository: Repository
    name: str

    def branches(self, pattern: str = "*") -> dict[str, str]:
        """The commit of each, as the remote has it now."""
        listing = self.repository.git("ls-remote", "--heads", "--", self.name, f"refs/heads/{pattern}")
        return {name: commit for commit, name in re.findall(r"^(\w+)\trefs/heads/(.+)$", listing, re.MULTILINE)}

    def fetch(self, branches: Iterable[tuple[str, str]]) -> None:
        """Bring in the commits of these (name, commit) pairs. No local branch moves."""
        with _FETCHING:
            if missing := [f"refs/heads/{name}" for name, commit in branches if not self.repository.resolve(commit)]:
                # Without a depth, an old branch would bring all history; with one, a longer history would be cut.
                short = self._shallow and int(self.repository.git("rev-list", "--count", "HEAD")) < BRANCH_DEPTH // 2
                self._fetch([f"--depth={BRANCH_DEPTH}"] if short else [], missing)

    def leads_to(self, ancestor: str, commit: str) -> bool:
        """Whether `commit` grew from `ancestor`. A shallow clone is deepened until it can tell."""
        with _FETCHING:
            for more in _DEEPEN_BY:
                if self.repository.contains(commit, ancestor) or not self._shallow:
                    break
                self._fetch([f"--deepen={more}"], [commit])
        return self.repository.contains(commit, ancestor)

    def push(self, branch: str) -> None:
        """The refspec is spelled out, so that no Git setting can add a ref or force one."""
        ref = f"refs/heads/{branch}"
        only_that = ("--no-follow-tags", "--no-recurse-submodules")
        self.repository.git("push", "--quiet", *only_that, "--", self.name, f"{ref}:{ref}")

    @property
    def _shallow(self) -> bool:
        return self.repository.git("rev-parse", "--is-shallow-repository") == "true"

    def _fetch(self, depth: list[str], wanted: list[str]) -> None:
        only_that = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--refmap=")
        self.repository.git("fetch", "--quiet", *only_that, *depth, "--", self.name, *wanted)
