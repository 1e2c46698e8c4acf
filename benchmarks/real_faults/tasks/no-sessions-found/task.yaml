repository: daymade/claude-code-skills
commit: 3f740b01799ae4720d422a58170c25ea8c7bc1f8
path: daymade-claude-code/claude-code-history-files-finder
kind: script
use: score
complaint: Standing in my project, `analyze_sessions.py list .` prints "No sessions found", and so does `list '~/code/shop'`, although I have worked there with Claude Code for weeks.
fault: The project path is encoded as typed, without expanding ~ or making it absolute.
