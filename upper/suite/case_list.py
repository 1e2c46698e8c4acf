"""The cases of a suite as they are read, with the broken ones set apart."""

from collections.abc import Sequence

from upper.suite.loading import Loading
from upper.suite.model import Case
from upper.system.errors import Problem


class CaseList:
    def __init__(self, loading: Loading) -> None:
        self.sound: dict[str, Case] = {}
        self.broken: dict[str, Problem] = {}
        self._loading = loading
        self._places: dict[str, str] = {}

    def add(self, case: Case, errors: Sequence[Problem]) -> None:
        """Two cases with one id are both broken, since results could not tell them apart."""
        if (twin := self.sound.get(case.id)) and _is_import_of(twin, case):
            return
        if case.id in self._places:
            message = f"duplicate case id `{case.id}`; it is also used at {self._places[case.id]}"
            self._loading.report("error", message, case.file, case.line)
            errors = [*errors, self._loading.problems[-1]]
        self._places.setdefault(case.id, f"{case.file}:{case.line or 1}")
        if errors:
            self.sound.pop(case.id, None)
            self.broken.setdefault(case.id, errors[0])
        else:
            self.sound[case.id] = case


def _is_import_of(twin: Case, case: Case) -> bool:
    """A trigger set that was converted to YAML still lies beside its copy."""
    converted = case.file.endswith(".json") and not twin.file.endswith(".json")
    return converted and twin.should_trigger is not None and case.should_trigger is not None
