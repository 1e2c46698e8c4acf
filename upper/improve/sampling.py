"""Split a large suite into cases to learn from and cases to prove on.

The split looks at no result. Holding back only the cases that had passed would hide every gain.
"""

from collections.abc import Collection, Iterable

from upper.evaluate.fingerprint import fingerprint_of

LEAST_CASES = 10
MOST_IN_A_SAMPLE = 60
MOST_IN_A_PROOF = 60


class Split:
    def __init__(self, case_ids: Iterable[str]) -> None:
        self._order = sorted(case_ids, key=fingerprint_of)
        self.training = self._order[: len(self._order) // 2]
        # The fixer sees a third, and more where the proof can spare them.
        spare = min(len(self.training), len(self._order) - MOST_IN_A_PROOF)
        self._sample_size = min(MOST_IN_A_SAMPLE, max(1, len(self._order) // 3, spare))

    @property
    def steps_in_a_round(self) -> int:
        """How many samples it takes to go through the training cases once."""
        return -(-len(self.training) // self._sample_size)

    def runs_in_first_step(self, candidates: int) -> int:
        """Return the runs of the sample, of each candidate on it, and of both versions in the proof."""
        return self._sample_size * (1 + candidates) + 2 * len(self.proof(self.sample(0)))

    def sample(self, step: int) -> list[str]:
        """Return the training cases of this step. The samples go round."""
        start = step * self._sample_size
        return [self.training[at % len(self.training)] for at in range(start, start + self._sample_size)]

    def proof(self, seen: Collection[str]) -> list[str]:
        """Return the cases that the fixer has not seen, first those that it never will."""
        unseen = [case for case in reversed(self._order) if case not in seen]
        return unseen[:MOST_IN_A_PROOF]
