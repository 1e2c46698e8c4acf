"""Whether a patch helps and does no harm, decided from trials alone. See docs/reference/gate.md."""

from upper.repair.gate.decide import prove_gain, prove_no_harm
from upper.repair.gate.draws import Draw, GateResult, Sampler, checks_not_passed

__all__ = ["Draw", "GateResult", "Sampler", "checks_not_passed", "prove_gain", "prove_no_harm"]
