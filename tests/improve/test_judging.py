from fractions import Fraction
from itertools import product

import pytest

from tests.support.skills import says, write_skill
from upper.evaluate.subject import load_subject
from upper.improve.better import decide_better, sign_test
from upper.improve.judge import PairJudge, Preference, judge_outputs
from upper.improve.net import is_proven, measure_net_gain
from upper.improve.pairs import Output, Pair
from upper.improve.requests import as_case, write_requests
from upper.models.select import open_model
from upper.results.trial import Check, Trial

OLD, NEW = Output(reply="Be clear."), Output(reply="Cut the form to two fields, since half of your users leave there.")


def judge_by(merit):
    return lambda first, second: Preference(reason="", better="A" if merit(first) >= merit(second) else "B")


@pytest.mark.parametrize(
    ("merit", "winner"),
    [
        (lambda output: "two fields" in output.reply, "new"),
        (lambda output: "clear" in output.reply, "old"),
        (lambda output: 0, "tie"),
        (lambda output: len(output.reply), "tie"),
    ],
    ids=["substance", "worse", "order", "length"],
)
def test_only_substance_wins(merit, winner):
    assert judge_outputs(judge_by(merit), OLD, NEW).winner == winner


def test_the_sign_test_is_exact():
    assert [sign_test(*score) for score in ((0, 0), (6, 0), (9, 1))] == [1, Fraction(1, 64), Fraction(11, 1024)]


@pytest.mark.parametrize("ties", [0, 1, 2, 4])
def test_both_looks_together_keep_the_level(ties):
    size, accepted = 10 - ties, Fraction(0)
    for wins in product(range(size + 1), repeat=2):
        batches = iter([["new"] * won + ["old"] * (size - won) + ["tie"] * ties for won in wins])
        if decide_better(lambda numbers, batches=batches: next(batches))[0]:
            chances = [sign_test(won, size - won) - sign_test(won + 1, size - won - 1) * (won < size) for won in wins]
            accepted += chances[0] * chances[1]
    assert 0 < accepted <= Fraction(3, 100)


@pytest.mark.parametrize(("winner", "accepted"), [("new", True), ("tie", False), ("old", False), (None, False)])
def test_a_clear_case_takes_one_look(winner, accepted):
    asked = []

    def compare(numbers):
        asked.append(numbers)
        return [winner] * len(numbers)

    assert (decide_better(compare)[0], asked) == (accepted, [range(10)])


def test_the_judge_sees_files_but_no_version_and_is_paid_once(model_server, tmp_path):
    def prefers_the_total(seen):
        first = seen.text.split("## Answer B")[0]
        return {"reason": "It has the total.", "better": "A" if "total,7" in first else "B"}

    model_server.respond = prefers_the_total
    old, new = (Output(reply="Done.", files={"sum.csv": data}) for data in (b"count,2\n", b"total,7\n"))
    pair = Pair(case_id="sum", request="Add these.", old=old, new=new)
    judge = PairJudge(open_model("openai/m"), "Adds up.", "totals", tmp_path)
    assert [judge.judge(pair).winner for _ in range(2)] == ["new", "new"]
    assert len(model_server.requests) == 2
    assert not {"old", "new"} & set(model_server.requests[0].text.lower().split())

    model_server.respond = lambda seen: "I like both."
    assert judge.judge(pair.model_copy(update={"request": "Other."})) is None


def test_fresh_requests_are_new_valid_and_unchecked(model_server, tmp_path):
    case = says("secret-answer", prompt="Greet Ann.", context={"files": {"names.txt": "Ann"}})
    subject = load_subject(write_skill(tmp_path / "greet", cases={"ann": case}))
    escaping = {"message": "Greet Cy.", "files": [{"path": "../x", "content": ""}]}
    first = [{"message": "greet  ann."}, escaping, {"message": "Greet Bo.", "setting": "ann"}]
    model_server.script({"requests": first}, {"requests": [{"message": "Greet Bo."}, {"message": "Greet Di."}]})
    cases = [as_case(request, subject) for request in write_requests(open_model("openai/m"), subject, "", 2)]
    assert [(case.prompt, list(case.context.files)) for case in cases] == [
        ("Greet Bo.", ["names.txt"]),
        ("Greet Di.", []),
    ]
    assert all(case.generated and not case.has_checks for case in cases)
    assert "secret-answer" not in model_server.requests[0].text


def suite(*passed):
    trials = {}
    for number, count in enumerate(passed):
        checks = [Check(id=str(check), text="", passed=check < count) for check in range(4)]
        trials[f"c{number}"] = Trial(case_id="", status="PASS" if count == 4 else "FAIL", checks=checks)
    return trials


def test_a_net_gain_names_what_it_breaks():
    gain = measure_net_gain(suite(*[0] * 9, 4, 4, 4), suite(*[4] * 9, 0, 0, 4))
    assert (is_proven(gain), gain.broken, gain.passed_before, gain.passed_after) == (True, ["c9", "c10"], 3, 10)
    assert gain.p == float(sign_test(9, 2))
    assert not is_proven(measure_net_gain(suite(*[0] * 6, 4, 4), suite(*[4] * 6, 0, 0)))
    assert not is_proven(measure_net_gain(suite(*[0] * 12, 4), suite(*[2] * 12, 3)))
