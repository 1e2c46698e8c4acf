"""Scripted fixers and patches, for skills from `tests.support.skills`."""

from pathlib import Path

from tests.support.files import git
from tests.support.model_server import call, status

FIXER = ("--fixer", "openai/m")


def edits(old, new, path="SKILL.md", cause="instructions", summary="Mend the rule"):
    return [
        call("edit_file", path=path, old=old, new=new),
        call("propose_patch", cause=cause, summary=summary, evidence=f"It said {old!r}."),
    ]


def gives_up(cause, *cases):
    return call("report_blocker", cause=cause, cases=list(cases), evidence="It cannot work.", next_step="Mend it.")


def fixer_requests(server):
    return [seen for seen in server.requests if "propose_patch" in seen.tools]


def script_fixer(server, *replies, otherwise=None):
    """Replies for the fixer alone, the last one repeated. Any other question gets `otherwise`, or an error."""
    queue = list(replies)

    def respond(seen):
        if "propose_patch" not in seen.tools:
            return otherwise(seen) if otherwise else status(400)
        return queue.pop(0) if len(queue) > 1 else queue[0]

    server.respond = respond


def replace_in(path, old, new):
    data = Path(path).read_bytes()
    assert old.encode() in data
    Path(path).write_bytes(data.replace(old.encode(), new.encode()))


def try_edit(upper, skill, old, new, *flags, path="SKILL.md"):
    draft = Path(upper("draft", skill, "--json").json["path"])
    replace_in(draft / path, old, new)
    return upper("try", skill, "--from", draft, "--json", *flags)


def user_state(repository):
    """Everything of the user's that a repair must leave alone."""
    files = {
        str(path): path.read_bytes()
        for path in Path(repository).rglob("*")
        if path.is_file() and ".git" not in path.parts and not any(part.endswith("-workspace") for part in path.parts)
    }
    inside = [(Path(repository) / ".git" / name) for name in ("HEAD", "index", "refs/stash", "config")]
    refs = [line for line in git(repository, "for-each-ref").splitlines() if "upper" not in line.split("\t")[1]]
    return files, [path.read_bytes() for path in inside if path.exists()], refs, git(repository, "worktree", "list")
