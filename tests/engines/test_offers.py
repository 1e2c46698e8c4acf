"""upper's own engines, and `route`, offer a model the skills that a real agent would."""

import json

import pytest

from tests.support.files import write_files
from tests.support.jobs import make_job
from tests.support.model_server import call
from upper.engines.registry import open_engine
from upper.suite.model import EngineConfig

MANUAL = "---\nname: greet\ndescription: Greets people.\ndisable-model-invocation: true\n---\nAlways say ahoy.\n"
WITH_WHEN = "---\nname: greet\ndescription: Greets people.\nwhen_to_use: When a ship docks.\n---\nAlways say ahoy.\n"


def send(name, text, prompt, folder):
    job = make_job(folder, EngineConfig(name=name, provider="openai", model="m"), trigger_only=True)
    write_files(job.skills[0].folder, {"SKILL.md": text})
    return open_engine(job).send([prompt], 20)


def eager(seen):
    if not seen.tools:
        return {"skill": "greet"}
    return call("Skill", skill="greet") if len(seen.messages) == 1 else "Done."


@pytest.mark.parametrize("name", ["builtin", "prompt"])
@pytest.mark.parametrize(("prompt", "loaded"), [("Greet me.", []), ("/greet me", ["greet"])])
def test_only_the_user_loads_a_manual_skill(name, prompt, loaded, model_server, tmp_path):
    model_server.respond = eager
    answer = send(name, MANUAL, prompt, tmp_path)
    assert (answer.fault, answer.loaded_skills) == (None, loaded)
    assert not any("Greets people" in seen.text for seen in model_server.requests)


@pytest.mark.parametrize("name", ["builtin", "prompt"])
def test_when_to_use_follows_the_description(name, model_server, tmp_path):
    model_server.respond = eager
    send(name, WITH_WHEN, "A ship is in.", tmp_path)
    assert "Greets people. - When a ship docks." in model_server.requests[0].system


def test_route_offers_the_same(model_server, upper, tmp_path):
    triggers = json.dumps([{"query": "A ship is in.", "should_trigger": True}])
    manual = "---\nname: deploy\ndescription: Ships the build.\ndisable-model-invocation: true\n---\nPush.\n"
    write_files(tmp_path, {"greet/SKILL.md": WITH_WHEN, "greet/evals/evals.json": triggers, "deploy/SKILL.md": manual})
    model_server.respond = eager

    done = upper("route", tmp_path, "--fixer", "openai/m", "--json")

    (seen,) = model_server.requests
    assert done.code == 0
    assert "When a ship docks." in seen.system
    assert "Ships the build" not in seen.system
