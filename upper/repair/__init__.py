"""Diagnose, propose, guard, gate and commit."""
