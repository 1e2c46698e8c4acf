import random

import pytest

import upper as library
from tests.support.chats import chat_requests, script_chat
from tests.support.model_server import call
from tests.support.skills import says, write_skill
from upper.results.lift import measure_lift
from upper.results.model_comparison import compare_models
from upper.results.paired import estimate
from upper.results.run import Run
from upper.results.trial import Check, Trial

PROMPT_ENGINE = ("--engine", "prompt", "--fixer", "openai/m")


def trial(case, configuration="with_skill", status=None, **checks):
    status = status or ("PASS" if all(checks.values()) else "FAIL")
    listed = [Check(id=name, text=name, passed=passed) for name, passed in checks.items()]
    return Trial(case_id=case, status=status, configuration=configuration, checks=listed)


def run_of(trials, model=""):
    return Run(skill_name="greet", engine="e", model=model, trials=trials)


@pytest.mark.parametrize(
    ("cases", "ours", "baseline", "verdict"),
    [
        (3, True, False, "helps"),
        (1, True, False, "no_measurable_help"),
        (40, True, True, "no_measurable_help"),
        (3, False, True, "harms"),
    ],
)
def test_the_verdict_follows_the_interval(cases, ours, baseline, verdict):
    trials = []
    for case in map(str, range(cases)):
        trials += [trial(case, a=ours), trial(case, "without_skill", a=baseline)]
    lift = measure_lift([run_of(trials)])
    assert (lift.verdict, lift.points) == (verdict, 100 * (ours - baseline))
    assert lift.low <= lift.points <= lift.high and lift.low < lift.high


def test_errors_and_checks_of_one_side_are_no_evidence():
    trials = [trial("a", says=True, loads=False), trial("a", "without_skill", says=True)]
    trials += [trial("b", says=True), trial("b", "without_skill", "ERROR")]
    lift = measure_lift([run_of(trials)])
    assert (lift.points, lift.pairs, lift.token_ratio) == (0, 1, None)
    assert measure_lift([run_of(trials[2:])]) is None


def test_repeats_show_a_steady_gain_in_one_case_of_several():
    assert estimate([[0.5] * 5, [0] * 5, [0] * 5]).low > 0 > estimate([[0.5], [0], [0]]).low


@pytest.mark.parametrize(("cases", "repeats"), [(3, 1), (12, 1), (1, 5), (3, 3), (10, 2)])
def test_a_useless_skill_is_seldom_said_to_help(cases, repeats):
    chance = random.Random(cases)
    helps = 0
    for _ in range(1000):
        luck = [[chance.randrange(2) - chance.randrange(2) for _ in range(repeats)] for _ in range(cases)]
        helps += estimate(luck).low > 0
    assert helps <= 50


def test_one_differing_check_is_found_among_many_that_failed_once():
    runs = []
    for model in ("old", "new"):
        for repeat in range(5):
            noisy = {f"noisy-{n}": (model, repeat) != ("new", n % 5) for n in range(20)}
            runs.append(run_of([trial("a", tone=model == "old", **noisy)], model))
    (found,) = compare_models(runs).differing_checks
    assert (found.check, found.cases, found.by_model["new"].passed, found.by_model["old"].passed) == (
        "tone",
        ["a"],
        0,
        5,
    )
    assert compare_models([runs[0], runs[5]]).differing_checks == []


def test_a_skill_that_only_costs_tokens_is_said_not_to_help(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", body="Say hello. " * 200)
    model_server.respond = lambda seen: "hello"
    outcome = upper("run", skill, *PROMPT_ENGINE, "--baseline", "--repeat", 2, "--format", "html", "--json")
    assert (outcome.code, outcome.json["baseline"]["passed"], outcome.json["total"]) == (0, 2, 2)
    assert outcome.json["lift"]["verdict"] == "no_measurable_help" and outcome.json["lift"]["token_ratio"] > 3
    assert "greet: no measurable help" in outcome.err and "times the tokens" in outcome.err
    assert "no measurable help" in (tmp_path / "greet-workspace/iteration-2/report.html").read_text()


def test_several_models_give_one_table(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", cases={"hi": says("hello", "friend")})
    model_server.respond = lambda seen: {"old": "hello friend", "new": "hello"}[seen.model]
    models = ("--model", "openai/old", "--model", "openai/new")
    outcome = upper("run", skill, *PROMPT_ENGINE, *models, "--repeat", 4, "--json")
    assert [(row["model"], row["passed"]) for row in outcome.json["models"]] == [("openai/old", 4), ("openai/new", 0)]
    assert outcome.json["models"][1]["against_first"]["points"] == -50
    (differing,) = outcome.json["differing_checks"]
    assert "friend" in differing["check"] and "Differs by more than noise" in outcome.err
    assert len(library.run(skill, engine="prompt", model=["openai/old", "openai/new"]).models) == 2


def test_the_chat_compares_models_and_the_baseline(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet")
    step = call("run_evals", baseline=True, repeat=3, models=["openai/a", "openai/b"])
    script_chat(model_server, step, otherwise=lambda seen: "hello" if "Say hello" in seen.text else "what?")
    assert upper("chat", skill, *PROMPT_ENGINE, "-m", "does it help on a and b?").code == 0
    assert chat_requests(model_server)[-1].messages[-1]["content"].count('"verdict":"helps"') == 3
