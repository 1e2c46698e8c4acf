import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.files import write_files
from tests.support.model_server import call, status
from upper.evaluate.routing.contested import contested_requests
from upper.evaluate.routing.neighbours import MAX_NEIGHBOURS, neighbours, with_neighbours
from upper.evaluate.routing.table import Route, Routing
from upper.evaluate.subject import load_subject

PDF_SKILLS = Path(__file__).resolve().parents[2] / "examples" / "pdf-skills"


def skill(folder, name, description="Does things.", yes=(), no=()):
    triggers = [{"query": query, "should_trigger": query in yes} for query in (*yes, *no)]
    files = {"SKILL.md": f"---\nname: {name}\ndescription: {description}\n---\nThe body of {name}.\n"}
    return write_files(folder / name, files | ({"evals/evals.json": json.dumps(triggers)} if triggers else {}))


@pytest.fixture
def pair(tmp_path):
    skill(tmp_path, "fill", yes=["fill it", "sign it"], no=["bake it", "read it"])
    skill(tmp_path, "read", yes=["Read  it"])
    return tmp_path


def destination(request):
    return "fill" if "fill it" in request else None if "bake it" in request else "read"


@pytest.mark.parametrize("flags", [[], ["--engine", "builtin"]])
def test_the_confusion_table(upper, model_server, pair, flags):
    def respond(seen):
        name = destination(seen.messages[0]["content"])
        if not seen.tools:
            return {"skill": name or "none"}
        return call("Skill", skill=name) if name and len(seen.messages) == 1 else "Done."

    model_server.respond = respond
    done = upper("route", pair, "--fixer", "openai/m", "--json", *flags)
    assert (done.code, done.json["misrouted"], len(done.json["requests"])) == (1, 1, 4)
    assert done.json["confusion"] == {"fill": {"fill": 1, "read": 1}, "read": {"read": 1}, "(none)": {"(none)": 1}}
    assert [(score["precision"], score["recall"]) for score in done.json["skills"]] == [(1, 0.5), (0.5, 1)]
    assert "reached read, not fill: sign it" in done.err
    assert not any("The body of" in seen.text for seen in model_server.requests if len(seen.messages) == 1)


def test_a_request_that_nobody_claims_counts_only_against_the_skill_that_refuses_it():
    routes = [Route(request="x", forbidden=["a"], reached=name) for name in ("a", "b")]
    routing = Routing.of("m", ["a", "b"], [*routes, Route(request="y", expected=["b"], error="timeout")])
    assert [(score.precision, score.recall) for score in routing.skills] == [(0, None), (None, None)]
    assert (routing.misrouted, routing.errored) == (1, 1)


def test_requests_are_written_from_the_body_for_a_skill_without_any(upper, model_server, tmp_path):
    skill(tmp_path, "read", "A telling description.")
    model_server.script({"requests": ["read this", "read that"]}, {"skill": "read"}, {"skill": "invented"})
    done = upper("route", tmp_path, "--fixer", "openai/m", "--parallelism", "1", "--json")
    assert [(item["generated"], item["correct"]) for item in done.json["requests"]] == [(True, True), (True, None)]
    assert "telling" not in model_server.requests[0].text


def test_a_refused_key_ends_the_command(upper, model_server, pair):
    model_server.respond = lambda seen: status(401)
    assert upper("route", pair, "--fixer", "openai/m").code == 2


def test_neighbours_lend_their_requests(tmp_path):
    folder = shutil.copytree(PDF_SKILLS, tmp_path / "skills")
    subject = load_subject(folder / "pdf-extract")
    beside = with_neighbours(subject)
    borrowed, _ = contested_requests(subject, subject.skill)
    assert [path.name for path in neighbours(subject.home)] == ["pdf-forms", "pdf-merge", "pdf-ocr"]
    assert [list(source.files) for source in beside.neighbours] == [["SKILL.md"]] * 3
    # Two of the nine are already among the skill's own cases.
    assert [(case.id.startswith("neighbour-pdf-"), case.should_trigger) for case in borrowed] == [(True, False)] * 7


def test_without_trigger_cases_on_both_sides_nothing_changes(tmp_path):
    skill(tmp_path, "plain")
    write_files(skill(tmp_path, "broken"), {"evals/eval.yaml": "["})
    subject = load_subject(skill(tmp_path, "fill", yes=["fill it"]))
    assert with_neighbours(subject) is subject


def test_a_catalogue_is_cut_to_the_same_similar_neighbours_for_every_version(tmp_path):
    for number in range(30):
        skill(tmp_path, f"a{number}", f"Use for the topic t{number}.", yes=[f"do t{number}"])
    skill(tmp_path, "z-invoices", "Use for 发票识别.", yes=["看看这个"])
    subject = load_subject(skill(tmp_path, "own", "Use for 整理发票.", yes=["整理一下"]))
    patched = replace(subject, skill=subject.skill.model_copy(update={"description": "Use for t29."}))
    chosen = with_neighbours(subject).neighbours
    assert (len(chosen), chosen[0].path) == (MAX_NEIGHBOURS, "../z-invoices")
    assert with_neighbours(patched).neighbours == chosen
