repository: daymade/claude-code-skills
commit: 70bc441d3928da66a8696d81b49bbbb5b8668694
path: daymade-claude-code/marketplace-dev
kind: prose
use: score
complaint: With the marketplace.json that this skill wrote for me, my suite installs, but Claude Code 2.1 refuses each plugin that holds just one skill, saying that something "escapes plugin root".
fault: SKILL.md and two references prescribe a skills list that holds only "./" for a one-skill plugin, which Claude Code 2.1 rejects.
