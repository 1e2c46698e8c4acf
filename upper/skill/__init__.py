"""Read, lint, edit and version a skill."""
