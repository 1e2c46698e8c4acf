"""Whole repairs of a simulated suite whose checks are as noisy as real ones."""
