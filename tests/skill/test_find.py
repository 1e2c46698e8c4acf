from pathlib import Path

import pytest

from tests.support.files import commit_all, write_files
from upper.skill.find import SkillLocation, find_skill, find_skills
from upper.system.errors import UpperError

SKILLS = [".claude/skills/c", "a", "google-workspace", "group/技能 b"]
DECOYS = ["a/evals/fixtures/x", "a-workspace/fix-1/a", "node_modules/x"]


@pytest.fixture
def tree(tmp_path):
    return write_files(tmp_path, {f"{name}/SKILL.md": "text" for name in SKILLS + DECOYS} | {"a/evals/eval.yaml": ""})


def names(tree, locations):
    return sorted(str(location.root.relative_to(tree)) for location in locations)


def test_every_way_to_name_a_skill(tree, monkeypatch):
    monkeypatch.chdir(tree / "a/evals")
    assert {find_skill(path) for path in (None, Path(".."), Path("../SKILL.md"))} == {SkillLocation(tree / "a")}
    assert find_skill(Path("eval.yaml")) == SkillLocation(tree / "a", tree / "a/evals/eval.yaml")
    assert find_skills([Path(".")]) == [SkillLocation(tree / "a")]


def test_a_tree_gives_each_skill_once(tree):
    (tree / "link").symlink_to("a")
    assert names(tree, find_skills([tree, tree / "a"])) == SKILLS


@pytest.mark.parametrize(
    ("path", "message"), [("nowhere", "no such"), ("lower", "rename skill.md"), ("a/notes.txt", "name a skill's")]
)
def test_no_skill(tree, path, message):
    write_files(tree, {"lower/skill.md": "", "a/notes.txt": ""})
    with pytest.raises(UpperError, match=message):
        find_skills([tree / path])


def test_changed_since(tree, monkeypatch):
    commit_all(tree)
    monkeypatch.chdir(tree)
    assert find_skills(None, "HEAD") == []
    commit_all(write_files(tree, {"a/SKILL.md": "new"}))
    write_files(tree, {"group/技能 b/new.md": "untracked"})
    assert names(tree, find_skills([tree], "HEAD~1")) == ["a", "group/技能 b"]
    with pytest.raises(UpperError, match="no revision `nope`"):
        find_skills([tree], "nope")
