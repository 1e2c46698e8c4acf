import pytest

from upper.skill.snapshot import File
from upper.system.errors import UpperError
from upper.system.text import decode, decode_output


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_reads_clean_and_an_edit_keeps_how_it_was_saved(encoding, mark, newline):
    def saved(text):
        return (mark + text.replace("\n", newline)).encode(encoding)

    file = File(saved("name: 一\nwave 👋\n"))
    assert file.text == "name: 一\nwave 👋\n"
    assert file.with_text("name: 二\nwave 👋\n").data == saved("name: 二\nwave 👋\n")


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0", b"\0\1\2\3", b"\0\0\0\x18ftyp", "café".encode("cp1252")])
def test_what_is_no_unicode_text_is_not_guessed_at(data):
    assert decode(data) is None


def test_a_programs_output_loses_its_mark_and_keeps_the_rest():
    assert decode_output(b"\xef\xbb\xbfa\0b\r\n\xff") == "a\0b\r\n\ufffd"


@pytest.mark.parametrize("old", [b"", b"one\r\ntwo\n", "one\n".encode("utf-16")])
def test_half_an_emoji_is_refused_by_line(old):
    with pytest.raises(UpperError, match=r"line 2 .* \\ud83d, which is only half of an emoji"):
        File(old).with_text("one\nsmile \ud83d\n")
