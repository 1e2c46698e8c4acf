"""Write cases and new skills."""
