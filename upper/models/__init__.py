"""The Model protocol, and a file per provider."""
