"""Real faults from the histories of public skills."""
