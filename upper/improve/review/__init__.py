"""The page on which an author compares outputs, and what they say there."""
