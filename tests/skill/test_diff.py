import codecs
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.files import commit_all, git, write_files
from upper.skill.diff import OutOfScope, apply_diff, unified_diff
from upper.skill.edit import EditError
from upper.skill.snapshot import File, Snapshot

LINES = st.sampled_from(
    ["", "a", "b", " c", "---", "-- x", "++ y", "@@ -1 +1 @@", "```", "\\ z", "中文", "f\x0cg", "t  "]
)
TEXTS = st.builds(lambda lines, end: "\n".join(lines) + end, st.lists(LINES, max_size=14), st.sampled_from(["", "\n"]))
FILES = st.builds(lambda text, mode: File(text.encode(), mode), TEXTS, st.booleans()) | st.just(
    File(b"x.md", link=True)
)
NAMES = st.sampled_from(["SKILL.md", "a/x.md", "b/x.md", "x.md", "my notes.md", "参考/说明.md", 'say "hi".txt'])
SNAPSHOTS = st.dictionaries(NAMES, FILES, max_size=4).map(Snapshot)
SKILL = Snapshot.of_texts({"SKILL.md": "---\nname: x\n---\none\n\ntwo\nthree\n", "run.sh": "echo\n"})
CHANGED = SKILL.with_text("SKILL.md", "---\nname: x\n---\none\n\n2\nthree\n")
HUNK = "@@ -4,4 +4,4 @@\n one\n \n-two\n+2\n three\n"
HEAD = "--- a/SKILL.md\n+++ b/SKILL.md\n"


@given(SNAPSHOTS, SNAPSHOTS)
def test_a_diff_leads_from_one_snapshot_to_the_other(old, new):
    assert apply_diff(old, unified_diff(old, new)) == new


@given(st.lists(st.sampled_from("kkkkkkdri"), min_size=1, max_size=40), st.randoms(use_true_random=False))
def test_wrong_numbers_and_counts_do_not_matter(steps, chance):
    edits = {"k": "line {0}\n", "d": "", "r": "other {0}\n", "i": "line {0}\nmore {0}\n"}
    old = Snapshot.of_texts({"f.md": "".join(f"line {n}\n" for n in range(len(steps)))})
    new = Snapshot.of_texts({"f.md": "".join(edits[step].format(n) for n, step in enumerate(steps))})
    diff = re.sub(
        r"@@.*", lambda _: "@@ -{},{} +{},{} @@".format(*chance.choices(range(12), k=4)), unified_diff(old, new)
    )
    assert apply_diff(old, diff) == new


@given(
    st.lists(
        st.sampled_from(
            [
                *(HEAD + HUNK).split("\n"),
                "diff --git a/x b/y",
                "rename from run.sh",
                "new file mode 120000",
                "--- /dev/null",
                "+++ /dev/null",
                '--- "\\377"',
                "\\",
                "@@",
            ]
        )
    )
)
def test_any_jumble_applies_or_is_refused_clearly(lines):
    try:
        assert isinstance(apply_diff(SKILL, "\n".join(lines)), Snapshot)
    except (EditError, OutOfScope) as error:
        assert error.message


@pytest.mark.parametrize(
    "diff",
    [
        "--- SKILL.md\n+++ SKILL.md\n" + HUNK,
        "--- ./SKILL.md.orig\t2024-01-01 10:00:00\n+++ ./SKILL.md\t2024-01-02 10:00:00\n" + HUNK,
        "--- SKILL.md\n+++ SKILL.md.new\n" + HUNK,
        "diff -ru before/SKILL.md after/SKILL.md\n--- before/SKILL.md\n+++ after/SKILL.md\n" + HUNK,
        f"Here it is:\n\n```diff\n{HEAD}{HUNK}```\n\n- It uses a digit.\n",
        f"Subject: Fix\n\n---\n SKILL.md | 2 +-\n\ndiff --git a/SKILL.md b/SKILL.md\n{HEAD}{HUNK}-- \n2.39.5\n\n",
        "\ufeff" + (HEAD + HUNK).replace("\n", "\r\n"),
        HEAD + HUNK.rstrip("\n"),
        HEAD + HUNK + "\n\n",
        HEAD + "@@ @@\n one\n\n-two\n+2\n",
        HEAD + "@@ ... @@\none\n\n-two  \n+2\nthree\n",
        HEAD + "-two\n+2\n",
        HEAD + "@@ -90,1 +90,1 @@\n one\n \n-two\n+2\n",
    ],
)
def test_a_diff_applies_however_it_is_written(diff):
    assert apply_diff(SKILL, diff) == CHANGED


def test_counts_that_would_swallow_the_next_header():
    diff = HEAD + "@@ -6,2 +6,2 @@\n-two\n+2\n--- a/run.sh\n+++ b/run.sh\n@@ -1 +1 @@\n-echo\n+true\n"
    assert apply_diff(SKILL, diff) == CHANGED.with_text("run.sh", "true\n")


@pytest.mark.parametrize(
    ("bom", "encoding", "newline"),
    [(b"", "utf-8", "\r\n"), (codecs.BOM_UTF8, "utf-8", "\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n")],
)
def test_encoding_line_ends_and_mode_are_kept(bom, encoding, newline):
    def saved(files):
        data = bom + files.text("SKILL.md").replace("\n", newline).encode(encoding)
        return Snapshot({"SKILL.md": File(data, executable=True)})

    assert apply_diff(saved(SKILL), HEAD + HUNK) == saved(CHANGED)


def test_git_and_upper_read_each_others_diffs(tmp_path):
    body = "".join(f"line {number}\n" for number in range(20))
    start = {
        "说明 一.md": body,
        "old name.md": body.upper(),
        "gone.md": "x\n",
        "run.sh": "echo",
        "w.md": b"\xef\xbb\xbfa\r\nb\r\n",
    }
    root = write_files(tmp_path, start)
    commit_all(root)
    old = Snapshot.read(root)
    (root / "gone.md").unlink()
    (root / "old name.md").unlink()
    (root / "run.sh").chmod(0o755)
    (root / "link").symlink_to("run.sh")
    edits = {
        "说明 一.md": body + "end",
        "新/name.md": body.upper() + "X\n",
        "empty": "",
        "w.md": b"\xef\xbb\xbfa\r\nc\r\n",
    }
    write_files(root, edits)
    git(root, "add", "-A")
    new = Snapshot.read(root)
    diff = subprocess.run(["git", "diff", "--cached", "-M"], cwd=root, capture_output=True).stdout.decode()
    assert "rename from" in diff
    assert apply_diff(old, diff) == new
    back = old.changed({"w.md": new["w.md"]})
    subprocess.run(["git", "apply"], cwd=root, input=unified_diff(new, back).encode(), check=True)
    assert Snapshot.read(root) == back


@pytest.mark.parametrize(
    "path", ["../x", "b/../x", "/etc/x", "b/docs/../../x", "..\\x", "b/.git/config", "b/shared/x", "~/x"]
)
def test_a_path_that_leaves_the_skill(path):
    files = SKILL.changed({"shared": File(b"../shared", link=True)})
    with pytest.raises(OutOfScope):
        apply_diff(files, f"--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n")


def test_editing_through_a_linked_file():
    with pytest.raises(OutOfScope, match="is a link"):
        apply_diff(Snapshot({"SKILL.md": File(b"../real.md", link=True)}), HEAD + HUNK)


@pytest.mark.parametrize(
    ("diff", "said"),
    [
        ("just words", "not a unified diff"),
        (HUNK, "starts a hunk"),
        (HEAD + "@@ -6 +6 @@\n-thre\n+3\n", "(?s)hunk 1 does not match.*two\nthree"),
        (HEAD + "@@\n----\n+===\n", "fits at lines 1, 3"),
        (HEAD.replace("/SKILL", "/skills/x/SKILL") + HUNK, "as in 'SKILL.md'"),
        ("--- /dev/null\n+++ b/run.sh\n@@ -0,0 +1 @@\n+x\n", "it exists"),
        ("--- /dev/null\n+++ b/run.sh/x\n@@ -0,0 +1 @@\n+x\n", "folder"),
        ("--- a/run.sh\n+++ /dev/null\n@@ -1 +0,0 @@\n-other\n", "does not match"),
        ("diff --git a/p.png b/p.png\nnew file mode 100644\nBinary files /dev/null and b/p.png differ\n", "binary"),
    ],
)
def test_a_diff_that_does_not_fit_says_why(diff, said):
    with pytest.raises(EditError, match=said):
        apply_diff(SKILL, diff)
