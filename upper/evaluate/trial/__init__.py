"""Run one case once: its workspace, then its conversation."""
