"""The child process that matches JavaScript patterns: a line of JSON in, a line with the count out."""

import json
import signal
import sys

import regress


def main() -> None:
    # The system ends this process when the timer runs out, which works even inside the library.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    for line in sys.stdin:
        pattern, flags, text, seconds = json.loads(line)
        # It counts processor time, so a busy machine does not fail a sound pattern.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        count = sum(1 for _ in regress.Regex(pattern, flags).find_iter(text) or ())
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(count, flush=True)


if __name__ == "__main__":
    main()
