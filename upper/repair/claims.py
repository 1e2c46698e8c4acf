"""What a patch must prove to be committed. A claim is stored with its patch, and `proofs` proves each kind."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field


class Mends(BaseModel):
    """The patch is meant to mend what fails. Once the guards have read it, code puts an exact claim in its place."""

    kind: Literal["mends"] = "mends"


class Gain(BaseModel):
    """These checks pass more often with the patch, and no other is harmed."""

    kind: Literal["gain"] = "gain"
    failing: dict[str, list[str]]
    """By case, the checks that did not pass. They are fixed once, so that a restart draws the same trials."""


class NoHarm(BaseModel):
    """No check is harmed. The patch is wanted for another reason than a gain."""

    kind: Literal["no_harm"] = "no_harm"
    wanted_for: Literal["shrink", "lint", "unproven"]


class EvalsOnly(BaseModel):
    """Only the evals change. The skill is measured on them, and may fail them."""

    kind: Literal["evals_only"] = "evals_only"


class SiblingCase(BaseModel):
    """The patch adds a case that the broken skill fails and the repaired one passes."""

    kind: Literal["sibling_case"] = "sibling_case"
    of: str


class GainsOverall(BaseModel):
    """These cases do better as a whole with the patch, though some may do worse."""

    kind: Literal["net_gain"] = "net_gain"
    cases: list[str] | None = None
    """None is the whole suite."""


class JudgedBetter(BaseModel):
    """A blind judge prefers the outputs with the patch, and no check is harmed."""

    kind: Literal["judged_better"] = "judged_better"
    wish: str = ""
    requests: list[str] = []
    """The ids of the requests to compare on. They are fixed once, so that a restart draws the same trials."""


class ShowsFault(BaseModel):
    """The patch adds only a reproduction, which the skill as it is fails."""

    kind: Literal["shows_fault"] = "shows_fault"
    test: str | None = None
    """Set where upper wrote the test, and so has checked it already."""


class PassesTests(BaseModel):
    """A script test that failed now passes, and nothing is harmed."""

    kind: Literal["passes_tests"] = "passes_tests"
    test: str | None = None
    """The file that must pass as a whole. Without one, any test that failed will do."""
    shares_harm_search: bool = False
    """The suite is run later, once for all the patches of an audit."""


Claim = Annotated[
    Mends | Gain | NoHarm | EvalsOnly | SiblingCase | ShowsFault | PassesTests | GainsOverall | JudgedBetter,
    Field(discriminator="kind"),
]
