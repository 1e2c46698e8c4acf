"""A conversation over the same operations as the command line."""
