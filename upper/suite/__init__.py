"""Every eval format, read into one Suite."""
