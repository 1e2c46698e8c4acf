import pytest
from hypothesis import given
from hypothesis import strategies as st

from upper.skill.read import parse_skill, read_skill


def skill_with(frontmatter):
    return parse_skill(f"---\n{frontmatter}\n---\nBody\n", "folder")


@pytest.mark.parametrize(
    ("written", "description", "faults"),
    [
        ("description: Plain text", "Plain text", []),
        ("description: >\n  Folded\n  text", "Folded text", []),
        ("description: Two\n  lines", "Two lines", []),
        ("description: no", "no", []),
        ("description: Use when: it's late", "Use when: it's late", [3]),
        ("description: Covers:\n  @Node, and\n  more", "Covers: @Node, and more", [3]),
        ("description: Runs on\nwithout an indent", "Runs on without an indent", [4]),
        ("description: @Observable 状态", "@Observable 状态", [3]),
        ('description: "Quoted" and more', '"Quoted" and more', [3]),
        ("description: 修复 issue #12 now", "修复 issue", [3]),
        ("description: " + "x" * 1025, "x" * 1025, [3]),
        ("description: First\ndescription: Second", "Second", [4]),
        ("description: [TODO]", "", [3]),
        ("description:\xa0Pasted", "Pasted", [3]),
        ("description: \x1b[1mBold\x1b[0m", "Bold", [3]),
        ("license: MIT", "", [1]),
    ],
)
def test_descriptions(written, description, faults):
    skill = skill_with(f"name: demo\n{written}")
    assert (skill.name, skill.description, skill.body) == ("demo", description, "Body\n")
    assert [problem.line for problem in skill.problems] == faults


def test_other_keys_survive_a_broken_one_and_keep_their_text():
    skill = skill_with("name: demo\ndescription: a: b\nmetadata:\n  version: 1.10\n  day: 2026-01-02\nhidden: true")
    assert skill.frontmatter["metadata"] == {"version": "1.10", "day": "2026-01-02"}
    assert skill.frontmatter["hidden"] is True
    assert skill.body_line == 9


@pytest.mark.parametrize("name", ["Git Helper", "../up", ""])
def test_a_name_that_cannot_name_a_folder(name):
    skill = skill_with(f"name: {name}\ndescription: d")
    assert (skill.name, [problem.line for problem in skill.problems]) == ("folder", [2])


@pytest.mark.parametrize("text", ["# Title\n", "---\nname: demo\n# Title\n", ""])
def test_without_frontmatter_everything_is_body(text):
    skill = parse_skill(text, "folder")
    assert (skill.name, skill.body, len(skill.problems)) == ("folder", text, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    text = "---\nname: demo\ndescription: 你好\n---\nBody\n"
    (tmp_path / "SKILL.md").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_skill(tmp_path) == parse_skill(text, "folder")


@given(st.lists(st.sampled_from([*"\n\n :-#'\"[{}]&*!|>\t\x01\x85?", "name: ", "description: ", "a", "---", "<<"])))
def test_never_raises(pieces):
    assert skill_with("".join(pieces)).name


def test_corpus(corpus):
    skills = {path.parent.name: read_skill(path.parent) for path in corpus.glob("*/*/*/SKILL.md")}
    assert {name for name, skill in skills.items() if skill.problems} == {
        *("flox-environments", "git-commit-helper", "neo4j-spring-data-skill", "respond"),
        *("springboot-verification", "swiftui-patterns", "verification-loop"),
    }
    assert [name for name, skill in skills.items() if not skill.description] == ["verification-loop"]
