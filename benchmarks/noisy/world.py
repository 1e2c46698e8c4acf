"""The suite, its faults, the agent and the scripted fixer. It needs nothing but Python, so it also runs as an engine.

As an engine: python world.py SITUATION SEED LOG INPUT_FILE
"""

import json
import random
import sys
from pathlib import Path

CASES = [f"case-{number}" for number in range(8)]
CHECKS = {case: [f"word{number}x{check}" for check in range(6)] for number, case in enumerate(CASES)}
NOISY_RATES = (0.98, 0.95, 0.93)
FAULTY_RATE = 0.1
HARMED_RATE = 0.5
HEAD = "---\nname: noisy\ndescription: Answers requests. Use for any request.\n---\n\n"
LAST_LINE = "That is all.\n"
SKILL = f"{HEAD}Answer with care.\n{LAST_LINE}"
HARM = "Cut a corner.\n"
SITUATIONS = ("healthy", "faults", "harm", "unmended", "coin")


def mend(fault: int) -> str:
    return f"Mind pitfall {fault}.\n"


class World:
    """One seeded skill: which checks are noisy, which hold a fault, and which a harmful edit would hurt."""

    def __init__(self, situation: str, seed: int) -> None:
        self.situation = situation
        self.seed = seed
        self.patches = 0
        chance = random.Random(f"{situation} {seed}")
        checks = [check for case in CASES for check in CHECKS[case]]
        chance.shuffle(checks)
        self.rates = {check: NOISY_RATES[at % 3] for at, check in enumerate(checks[: len(checks) // 2])}
        chance.shuffle(checks)
        faults = 0 if situation in ("healthy", "coin") else 4
        self.faults = [checks[3 * fault : 3 * fault + 3] for fault in range(faults)]
        self.harmed = checks[12:15]
        self.coin = checks[15] if situation == "coin" else None

    def passed_checks(self, skill: str, case: str, run: int) -> list[str]:
        """Return the checks that pass in a case's nth run, counted from 0 over all versions."""
        chance = random.Random(f"{self.situation} {self.seed} {case} {run}")
        passed = [check for check in CHECKS[case] if chance.random() < self._rate(skill, check)]
        # The check at 50% has been seen to fail.
        return [check for check in passed if run or check != self.coin]

    def new_lines(self, skill: str, shown: set[str]) -> list[str]:
        """Return the fixer's edits, given the checks whose failure it is shown."""
        self.patches += 1
        lines = []
        for number, checks in enumerate(self.faults):
            beyond_it = self.situation == "unmended" and number == 0
            if shown.intersection(checks) and mend(number) not in skill and not beyond_it:
                lines.append(mend(number))
        lines = lines or [f"Take extra care, reminder {self.patches}.\n"]
        if self.situation == "harm" and self.patches % 2 and HARM not in skill:
            lines.insert(random.Random(f"{self.seed} {self.patches}").randrange(len(lines) + 1), HARM)
        return lines

    def is_mended(self, skill: str) -> bool:
        return all(mend(number) in skill for number in range(len(self.faults)))

    def _rate(self, skill: str, check: str) -> float:
        for number, checks in enumerate(self.faults):
            if check in checks and mend(number) not in skill:
                return FAULTY_RATE
        if check == self.coin or (check in self.harmed and HARM in skill):
            return HARMED_RATE
        return self.rates.get(check, 1)


def main(situation: str, seed: str, log: str, input_file: str) -> None:
    case = json.loads(Path(input_file).read_text())["case_id"]
    with open(f"{log}-{case}", "a") as runs:
        run = runs.tell()
        runs.write("x")
    print("Said:", *World(situation, int(seed)).passed_checks(Path("SKILL.md").read_text(), case, run))


if __name__ == "__main__":
    main(*sys.argv[1:])
