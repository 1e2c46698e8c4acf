"""The kinds of work that the loop can do. Each is a `loop.Goal`."""
