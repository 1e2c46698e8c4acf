"""What an agent that drives upper runs into."""

import base64

import pytest

from tests.support.faulty import write_faulty_skill
from tests.support.files import commit_all, git, write_files
from tests.support.repairs import try_edit
from tests.support.skills import says, write_skill


def key_file(body):
    return "-----BEGIN RSA " + f"PRIVATE KEY-----\n{body}\n-----END RSA PRIVATE KEY-----\n"


def skill_with_a_new_case(tmp_path, key):
    write_files(tmp_path, {"README.md": "Skills."})
    commit_all(tmp_path)
    return write_skill(tmp_path / "scan", cases={"key": says("hello", context={"files": {"id_rsa": key}})})


def test_a_case_with_a_made_up_private_key_is_committed(upper, tmp_path):
    skill = skill_with_a_new_case(tmp_path, key_file("MIIEowIBAAKCAQEA7bq3Zr0v9Kk2mPq8Lw1nXc5Tt4Yy6Uu"))
    upper("draft", skill)
    branch = upper("status", skill, "--json").json["branch"]
    assert "scan/evals/cases/key.yaml" in git(tmp_path, "ls-tree", "-r", "--name-only", branch)


def test_a_case_with_a_whole_private_key_stops_the_repair(upper, tmp_path):
    whole = base64.b64encode(b"\x30\x82\x01\x00" + bytes(range(256))).decode()
    done = upper("draft", skill_with_a_new_case(tmp_path, key_file(whole)))
    assert done.code == 2
    assert "evals/cases/key.yaml" in done.err


def test_validate_names_the_skills_and_does_not_send_an_agent_to_a_second_model(upper, tmp_path, monkeypatch):
    for name in ("one", "two"):
        write_faulty_skill(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert "(one, two); write one with `upper add-evals`" in upper("validate", ".").err
    monkeypatch.setenv("CLAUDECODE", "1")
    for target in (".", "one"):
        assert "write the cases yourself" in upper("validate", target).err
    assert "write the cases yourself" in upper("doctor", "one").out


@pytest.mark.parametrize(("flags", "has_summary"), [((), True), (("--brief",), False)])
def test_status_is_short(upper, tmp_path, flags, has_summary):
    skill = write_skill(tmp_path / "greet")
    try_edit(upper, skill, "Say hello.", "Say hello, please.")
    done = upper("status", skill, "--json", *flags)
    assert len(done.out.splitlines()) < 15
    assert (done.json["last"]["verdict"], "summary" in done.json) == ("rejected", has_summary)
