"""A reader for each agent. Each turns what the agent stored into the same events, and writes nothing."""
