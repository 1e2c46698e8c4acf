"""Rebuilding a request, its files and its correction."""

import json
import os
from pathlib import Path

import pytest

from tests.support.files import commit_all, git, write_files
from tests.support.stored_conversations import ClaudeLog, CodexLog, QwenLog
from upper import UpperError
from upper.sessions.incident import rebuild_incident

KEY = "ghp_" + "a1B2c3D4e5" * 4


def write_old(folder, files):
    write_files(folder, files)
    for name in files:
        os.utime(folder / name, (1e9, 1e9))


def failing(skill, folder, request="Add up march.csv", file="march.csv"):
    log = ClaudeLog(folder).user(request).load(skill)
    return log.run(f"python3 {skill}/scripts/total.py {file}", "ValueError: bad", error=True)


def test_the_request_with_trouble_is_rebuilt_with_its_correction(skill, tmp_path):
    log = ClaudeLog(tmp_path).user("Amounts are in euros").reply("Noted").user("Add up march.csv").load(skill)
    log.run("cat notes.txt", "private notes").run(f"python3 {skill}/scripts/total.py {tmp_path}/march.csv", "4.50")
    log.reply("It is 4.50").user("No, it should be 12").reply("Sorry").user("Now april.csv").load(skill)

    incident = rebuild_incident(skill, "last")

    assert (incident.request, incident.correction) == ("Add up march.csv", "No, it should be 12")
    for part in ("Amounts are in euros", "python3 $SKILL/scripts/total.py march.csv", "It is 4.50", "Now april.csv"):
        assert part in incident.text
    assert "private notes" not in incident.text
    assert incident.text in incident.preview()
    assert any(note.startswith("march.csv could not be rebuilt") for note in incident.notes)


def test_last_is_the_latest_use_and_not_the_latest_file(skill, tmp_path):
    CodexLog(tmp_path, days_ago=1).user("Newer").load(skill)
    ClaudeLog(tmp_path, days_ago=2).user("Older").load(skill)
    QwenLog(tmp_path).user("Something else")
    assert rebuild_incident(skill, "last").request == "Newer"


def test_a_conversation_in_which_the_skill_should_have_loaded(skill, tmp_path):
    ClaudeLog(tmp_path).user("What do I owe?").reply("No idea").user("Thanks anyway").reply("Bye")
    incident = rebuild_incident(skill, "claude")
    assert (incident.request, incident.skill_loaded) == ("What do I owe?", False)
    assert [signal.kind for signal in incident.signals] == ["not_loaded"]
    assert "did not load the skill" in incident.text


def test_an_unchanged_file_keeps_its_bytes(skill, tmp_path):
    files = {"data/my march.csv": b"\xef\xbb\xbfitem\r\nCaf\xe9\r\n", "april.csv": "a\r\n".encode("utf-16")}
    write_old(tmp_path, files)
    failing(skill, tmp_path, "帮我算april.csv的总额", "'data/my march.csv' --out=total.txt")
    write_files(tmp_path, {"total.txt": "an output"})
    assert rebuild_incident(skill, "last").files == files


@pytest.mark.parametrize(("seen", "rebuilt"), [(None, b"old\r\n"), ("old\n", b"old\r\n"), ("edited\n", b"edited\n")])
def test_a_changed_file_comes_from_git_unless_the_agent_saw_otherwise(skill, tmp_path, seen, rebuilt):
    write_files(tmp_path, {"march.csv": b"old\r\n"})
    commit_all(tmp_path)
    log = failing(skill, tmp_path).at_commit(git(tmp_path, "rev-parse", "HEAD"))
    log.read(tmp_path / "march.csv", seen or "a part", lines_left_out=0 if seen else 5)
    write_files(tmp_path, {"march.csv": "new\n"})
    assert rebuild_incident(skill, "last").files == {"march.csv": rebuilt}


def test_what_the_agent_wrote_is_an_input_only_if_the_script_got_it(skill, tmp_path):
    log = ClaudeLog(tmp_path).user("Add 1 and 2 into report.md").load(skill)
    log.tool("Write", {"file_path": "in.csv", "content": "amount\n"}).run("python3 scripts/total.py in.csv", error=True)
    log.tool("Write", {"file_path": "report.md", "content": "3"})
    assert rebuild_incident(skill, "last").files == {"in.csv": b"amount\n"}


def test_keys_binaries_and_files_elsewhere_stay_out(skill, tmp_path):
    write_old(Path.home(), {"diary.txt": "private", "named.csv": "amount\n"})
    write_old(tmp_path, {".env.local": "A=1", "server.pem": "x", "scan.pdf": b"%PDF-1.4 Dana"})
    (tmp_path / "link.txt").symlink_to(Path.home() / "diary.txt")
    failing(skill, tmp_path, "Add up ~/named.csv and scan.pdf", "~/diary.txt link.txt .env.local server.pem")

    incident = rebuild_incident(skill, "last")

    assert (incident.files, incident.request) == ({"named.csv": b"amount\n"}, "Add up named.csv and scan.pdf")
    assert any(note.startswith("scan.pdf is left out") for note in incident.notes)


def test_someone_elses_conversation_takes_nothing_from_the_disk(skill, tmp_path):
    write_old(Path.home(), {"diary.txt": "private"})
    sent = failing(skill, Path.home(), "Add up diary.txt").path.rename(tmp_path / "sent.jsonl")
    assert rebuild_incident(skill, str(sent)).files == {}


def test_secrets_and_people_are_gone_from_everything(skill, tmp_path):
    write_old(tmp_path, {"dana_reyes.csv": f"customer,note\nDana Reyes,{KEY}\n"})
    log = failing(skill, tmp_path, f"Add up dana_reyes.csv for Dana with {KEY}", "dana_reyes.csv")
    log.reply("Dana Reyes owes 4").user("No, Reyes owes 12").reply("Sorry")

    incident = rebuild_incident(skill, "last")

    everything = f"{incident!r} {incident.preview()} {incident.scrub('Dana')}".lower()
    assert [word for word in ("dana", "reyes", KEY.lower(), str(tmp_path).lower()) if word in everything] == []
    ((name, data),) = incident.files.items()
    assert name in incident.request
    assert incident.correction.split()[1] in data.decode()


def test_it_says_when_the_skill_has_changed_since(skill, tmp_path):
    failing(skill, tmp_path)
    (skill / "SKILL.md").write_text((skill / "SKILL.md").read_text() + "Round to cents.\n")
    assert "not the same" in rebuild_incident(skill, "last").notes[0]


def test_the_file_of_each_agent_is_recognised(skill, tmp_path):
    files = [log(tmp_path).user("Add").load(skill).path for log in (ClaudeLog, CodexLog, QwenLog)]
    message = {"info": {"role": "user"}, "parts": [{"type": "text", "text": "Add"}]}
    export = {"info": {"id": "ses_1", "directory": str(tmp_path)}, "messages": [message]}
    files.append(write_files(tmp_path, {"export.json": json.dumps(export, indent=2).encode("utf-16")}) / "export.json")
    incidents = [rebuild_incident(skill, str(file)) for file in files]
    assert [incident.agent for incident in incidents] == ["claude_code", "codex", "qwen_code", "opencode"]
    assert {incident.request for incident in incidents} == {"Add"}


@pytest.mark.parametrize(
    ("session", "complaint"),
    [
        ("last", "no stored conversation used"),
        ("same", "2 ids start with"),
        ("zzzz", "has the id"),
        ("gone.jsonl", "no such file"),
        ("{skill}/SKILL.md", "this is no conversation"),
    ],
)
def test_bad_input(skill, tmp_path, session, complaint):
    ClaudeLog(tmp_path, "same-1").user("Hello")
    ClaudeLog(tmp_path, "same-2").user("Hello")
    with pytest.raises(UpperError, match=complaint):
        rebuild_incident(skill, session.format(skill=skill))
