import json
import subprocess
import sys

import pytest

# Ctrl-C arrives while this module is imported, whose loader reports it as its own failure.
INTERRUPTED_IMPORT = """
import signal, sys
class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as interrupt:
                raise ImportError("initialization failed") from interrupt
sys.meta_path.insert(0, Interrupter())
from upper.__main__ import main
main()
"""


@pytest.mark.parametrize("module", ["typer", "upper.cli.repair"])
def test_ctrl_c_during_start_up_is_no_traceback(module):
    code = INTERRUPTED_IMPORT.format(module=module)
    done = subprocess.run([sys.executable, "-c", code, "status", "--json"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "upper: interrupted\n")
    assert json.loads(done.stdout) == {"error": {"message": "interrupted", "file": None, "line": None}}
