"""Whether a patch helps and does no harm, decided from trials alone. See docs/gate.md."""

from upper.repair.gate.decide import run_gate
from upper.repair.gate.evidence import Draw, GateResult, Sampler

__all__ = ["Draw", "GateResult", "Sampler", "run_gate"]
