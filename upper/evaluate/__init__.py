"""Workspace, turns, checks and judges: from a case to a Trial."""
