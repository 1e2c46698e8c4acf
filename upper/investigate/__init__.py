"""The tools with which a model looks into a skill: read, search and a confined shell."""
