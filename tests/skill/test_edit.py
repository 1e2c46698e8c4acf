import pytest
from hypothesis import given
from hypothesis import strategies as st

from upper.skill.edit import EditError, replace_once

FILLER = "".join(f"Line {number} says little.\n" for number in range(300))
RULES = "## Rules\n\n- Keep the subject under 50 characters.\n- Use the imperative mood.\n"


@given(st.text("ab\n 中"), st.text("ab\n 中"), st.text("ab\n 中"), st.text("abc\n"))
def test_only_the_named_text_changes(head, tail, middle, new):
    old = f"<{middle}>"
    assert replace_once(head + old + tail, old, new) == head + new + tail


@given(st.text("ab\n", max_size=12), st.text("ab\n", min_size=1, max_size=3))
def test_an_edit_lands_only_where_it_has_one_place(text, old):
    if sum(text.startswith(old, at) for at in range(len(text))) == 1:
        assert replace_once(text, old, "X").replace("X", old) == text
    else:
        with pytest.raises(EditError):
            replace_once(text, old, "X")


@pytest.mark.parametrize(
    "miss",
    [
        "- Keep subjects under 72 characters.",
        "Keep the subject under 50 chars\n* Use imperative mood",
        "imperativ mood",
    ],
)
def test_a_miss_shows_the_nearest_real_lines(miss):
    with pytest.raises(EditError) as caught:
        replace_once(FILLER + RULES + FILLER, miss, "")
    assert "- Keep the subject under 50 characters.\n- Use the imperative mood." in caught.value.message
    assert caught.value.message.count("\n") < 8


@pytest.mark.parametrize(
    ("text", "old", "said"),
    [
        ("def f():\n\treturn 1\n", "def f():\n    return 1", "only in white space"),
        ("a\nb\na\n", "a", "line 1, 3"),
        ("a\n", "", "is empty"),
        ("", "a", "The file is empty"),
        ("甲\n" * 20 + "令牌只存环境变量。\n" + "乙\n" * 20, "令牌存在环境变量", "令牌只存环境变量。"),
    ],
)
def test_the_error_says_what_to_do(text, old, said):
    with pytest.raises(EditError, match=said):
        replace_once(text, old, "x")


def test_windows_line_ends_in_the_edit_and_an_empty_file():
    assert replace_once("a\nb\n", "a\r\nb", "c\r\nd") == "c\nd\n"
    assert replace_once("", "", "first\n") == "first\n"
