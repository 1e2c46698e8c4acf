"""Starting an agent CLI apart from its user's settings, whether as a model or as an engine."""
