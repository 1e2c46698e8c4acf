"""From what the agent did and produced to a grade: rules, then judges."""
