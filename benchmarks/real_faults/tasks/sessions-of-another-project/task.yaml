repository: daymade/claude-code-skills
commit: 3d1f7e198e4e66f071028fe3aff4a01b93dd2968
path: daymade-claude-code/claude-code-history-files-finder
kind: script
use: score
complaint: '`analyze_sessions.py list /work/acme/api` also lists sessions from my kimi profile that belong to a different project, /work/globex/api; it should list only acme''s.'
fault: The fallback by base name runs for each profile home, even when the exact project was found in another.
