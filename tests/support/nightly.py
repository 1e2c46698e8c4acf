"""A team's repository as a nightly job meets it: a bare remote, fresh clones and a scripted `gh`."""

import json
import sys

from tests.support.files import commit_all, git, write_files
from tests.support.skills import says, write_skill

CASES = {
    "morning": says("hello", prompt="Greet the early shift."),
    "evening": says("hello", prompt="Greet the night porter."),
}
# Only the flags and fields that gh's manual lists, so that any other is an error here too.
GH = """\
import argparse, json, pathlib, subprocess, sys
folder = pathlib.Path(__file__).parent
if (folder / "fault").exists():
    sys.exit((folder / "fault").read_text())
parser = argparse.ArgumentParser(allow_abbrev=False)
commands = parser.add_subparsers(dest="command")
api = commands.add_parser("api", allow_abbrev=False)
for name in "endpoint --hostname --method --input".split():
    api.add_argument(name)
verbs = commands.add_parser("pr").add_subparsers(dest="verb")
for verb, names in {"list": "--head --state --json", "create": "--head --base --title --body-file"}.items():
    sub = verbs.add_parser(verb, allow_abbrev=False)
    for name in names.split():
        sub.add_argument(name)
args = parser.parse_args(namespace=argparse.Namespace(verb=None))
requests = json.loads((folder / "requests.json").read_text())
if args.verb == "list":
    found = [r for r in requests if r["head"] == args.head and args.state.upper() in ("ALL", r["state"])]
    print(json.dumps([{field: r[field] for field in args.json.split(",")} for r in found]))
    sys.exit()
if args.verb == "create":
    url = f"https://example.com/team/skills/pull/{len(requests) + 1}"
    requests.append({"url": url, "head": args.head, "base": args.base, "state": "OPEN", "isCrossRepository": False})
    assert args.body_file == "-"
    text = {"title": args.title, "body": sys.stdin.read()}
else:
    assert (args.method, args.input) == ("PATCH", "-")
    url = f"https://{args.hostname}/" + args.endpoint.removeprefix("repos/").replace("/pulls/", "/pull/")
    text = json.load(sys.stdin)
request = next(r for r in requests if r["url"] == url)
pushed = subprocess.check_output(["git", "ls-remote", "--exit-code", "origin", request["head"]], text=True)
request.update(text, headRefOid=pushed.split()[0])
(folder / "requests.json").write_text(json.dumps(requests))
print(request["url"])
"""


def greeter(root, broken=True, **more):
    body = f"Say {'hi' if broken else 'hello'}.\n\nKeep it short.\n\nSmile.\n\nThen wave."
    return write_skill(root, body=body, **{"cases": CASES, **more})


class Team:
    """`work` is where people commit; write skills into it, then `share`."""

    def __init__(self, folder):
        self.folder, self.work, self.remote = folder, folder / "work", folder / "remote.git"
        self.clones = 0
        git(folder, "init", "-q", "--bare", self.remote)
        git(folder, "init", "-q", self.work)
        git(self.work, "remote", "add", "origin", self.remote)
        git(self.work, "commit", "-q", "--allow-empty", "-m", "Begin")

    def share(self, message="Change"):
        commit_all(self.work, message)
        git(self.work, "push", "-q", "origin", "HEAD")

    def clone(self, *flags):
        self.clones += 1
        git(self.folder, "clone", "-q", *flags, self.remote.as_uri(), f"night-{self.clones}")
        return self.folder / f"night-{self.clones}"

    def review(self, branch, files):
        """A reviewer's commit on a pushed branch."""
        clone = write_files(self.clone("--branch", branch), files)
        commit_all(clone, "Review")
        git(clone, "push", "-q")
        return git(clone, "rev-parse", "HEAD")

    @property
    def branches(self):
        lines = git(self.remote, "for-each-ref", "--format=%(refname:short) %(objectname)").splitlines()
        return {name: commit for name, commit in map(str.split, lines) if name != "main"}


class ScriptedGh:
    def __init__(self, folder):
        self.folder = write_files(folder, {"gh": f"#!{sys.executable} -SI\n{GH}".encode(), "requests.json": "[]"})

    @property
    def requests(self):
        return json.loads((self.folder / "requests.json").read_text())

    def change(self, **fields):
        (self.folder / "requests.json").write_text(json.dumps([request | fields for request in self.requests]))
