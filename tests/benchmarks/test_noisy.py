import pytest

from benchmarks.noisy.through_command import repair_through_command


@pytest.mark.real
def test_the_scripted_fixer_can_read_the_real_prompt():
    ending = repair_through_command("faults", seed=0)
    assert (ending.passed, ending.mended) == (True, True)
