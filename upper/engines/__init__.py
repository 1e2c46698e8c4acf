"""The Engine protocol, and a file per agent."""
