"""Child processes, the sandbox, safe writes and other services that know nothing of skills."""
