"""Lint a catalogue on every core."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import active_count

from upper.skill.lint import Finding, lint_skill

# Fewer than this do not repay the start of a process.
SKILLS_PER_PROCESS = 100


def lint_skills(roots: Sequence[Path]) -> list[list[Finding]]:
    workers = min(os.cpu_count() or 1, 8, len(roots) // SKILLS_PER_PROCESS)
    if workers < 2:
        return [lint_skill(root) for root in roots]
    # A fork skips the imports, but is safe only on Linux and with no other thread.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" and active_count() == 1 else "spawn")
    with ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        return list(pool.map(lint_skill, roots, chunksize=20))
