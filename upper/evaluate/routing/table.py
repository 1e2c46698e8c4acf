"""Where requests should go, where they went, and the scores that follow."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel, computed_field

NO_SKILL = "(none)"


class Route(BaseModel):
    request: str
    expected: list[str] = []
    """Nearly always one skill. With none, the request only has skills that it must not reach."""
    forbidden: list[str] = []
    generated: bool = False
    reached: str | None = None
    error: str = ""
    """Why it could not be measured."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def correct(self) -> bool | None:
        if self.error:
            return None
        return self.reached in self.expected if self.expected else self.reached not in self.forbidden

    @property
    def cell(self) -> tuple[str, str] | None:
        """Expected and reached. None too where it reached a skill of which no case says whether it should."""
        if self.error or (self.correct and self.reached and not self.expected):
            return None
        wanted = self.reached if self.correct else next(iter(self.expected), None)
        return wanted or NO_SKILL, self.reached or NO_SKILL


class Score(BaseModel):
    skill: str
    requests: int
    precision: float | None
    """Of the requests that reached it, the share that should have. None if none did."""
    recall: float | None
    """Of its own requests, the share that reached it."""


class Routing(BaseModel):
    router: str
    skills: list[Score]
    confusion: dict[str, dict[str, int]]
    """Counts by the skill expected, then by the skill reached."""
    requests: list[Route]
    misrouted: int
    errored: int

    @classmethod
    def of(cls, router: str, names: Sequence[str], routes: Sequence[Route]) -> "Routing":
        confusion: dict[str, Counter[str]] = {name: Counter() for name in (*names, NO_SKILL)}
        arrivals: Counter[str] = Counter()
        for expected, reached in filter(None, (route.cell for route in routes)):
            confusion[expected][reached] += 1
            arrivals[reached] += 1
        scores = [
            Score(
                skill=name,
                requests=confusion[name].total(),
                precision=_share(confusion[name][name], arrivals[name]),
                recall=_share(confusion[name][name], confusion[name].total()),
            )
            for name in names
        ]
        return cls(
            router=router,
            skills=scores,
            confusion={name: dict(row) for name, row in confusion.items()},
            requests=list(routes),
            misrouted=sum(route.correct is False for route in routes),
            errored=sum(route.correct is None for route in routes),
        )


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None
