"""The repair's branch, and how it meets the user's files and remotes."""
