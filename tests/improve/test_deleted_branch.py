"""What becomes of the review comments that a repair closed, once the user deletes its branch."""

import pytest

from tests.support.files import commit_all, git
from tests.support.skills import write_skill
from upper.evaluate.options import TrialOptions
from upper.improve.pairs import Output, Pair
from upper.improve.review.comments import Comment
from upper.improve.review.feedback import FeedbackStore, Note
from upper.repair.author_review import AuthorReview
from upper.repair.git.opening import locked_repair
from upper.repair.journal import Found, Searched
from upper.repair.review_comments import as_complaint
from upper.results.finding import Finding
from upper.skill.find import find_skill
from upper.suite.extend import add_cases
from upper.suite.model import Case, Expect

WORDS = "it must say ahoy"
BRANCH = "upper/greet-1"


@pytest.fixture
def skill(tmp_path):
    """A skill whose open repair has a case for one comment, and has closed that comment."""
    root = write_skill(tmp_path / "greet")
    commit_all(tmp_path)
    pair = Pair(case_id="greets", request="Greet the crew.", old=None, new=Output(reply="Hello."))
    case = Case(id="crew", prompt=pair.request, expect=Expect(must_contain=["ahoy"]))
    finding = Finding(summary="No ahoy", source="review", state="reproduced", case="crew", test="evals/cases/crew.yaml")
    with locked_repair(find_skill(root), TrialOptions()) as repair:
        files = add_cases(repair.tip.files, repair.tip.suite, "greet", [case])
        found = Found(finding=finding, files=repair.snapshots.put(files))
        repair.journal.append(Searched(key=as_complaint(Comment(pair, WORDS)).key, fix=0, found=[found]))
        repair.commit(files, "Add crew\n")
    store = FeedbackStore(repair.state)
    store.keep_pair(pair)
    store.add({pair.id: Note(comment=WORDS)})
    store.mark_handled(pair.id, WORDS)
    return root


def review_of(skill):
    return AuthorReview.open(find_skill(skill), TrialOptions())


def still_open(skill):
    return [remark.comment for remark in review_of(skill).outcome().comments]


def test_the_next_fix_gets_the_comment_though_a_new_branch_has_the_name(upper, skill):
    git(skill, "branch", "-D", BRANCH)
    with locked_repair(find_skill(skill), TrialOptions()) as repair:
        repair.create_branch()
    assert repair.branch == BRANCH
    [outcome] = upper("fix", skill, "--json").json["skills"]
    assert outcome["notes"][0].startswith("1 review comment could not be worked on")


def test_the_comment_is_reopened_only_once(skill):
    git(skill, "branch", "-D", BRANCH)
    assert still_open(skill) == [WORDS]
    review_of(skill).close_comments()
    assert still_open(skill) == []


@pytest.mark.parametrize(
    "commands",
    [
        pytest.param([f"branch -m {BRANCH} mine"], id="renamed"),
        pytest.param([f"merge --squash {BRANCH}", "commit -m Squash", f"branch -D {BRANCH}"], id="squashed"),
    ],
)
def test_the_comment_stays_closed_while_the_user_has_its_case(skill, commands):
    for command in commands:
        git(skill, *command.split())
    assert still_open(skill) == []
