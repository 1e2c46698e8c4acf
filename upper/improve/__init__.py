"""Measure whether a version of a skill is better, and let its author see for themselves."""
