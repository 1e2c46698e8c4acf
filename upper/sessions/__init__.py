"""Past conversations of agents: which used a skill, what went wrong, and the request that shows it."""
