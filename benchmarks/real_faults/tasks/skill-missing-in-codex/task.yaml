repository: daymade/claude-code-skills
commit: 75db33f7798ef0741c7adcff490c66658dfcdb9d
path: tunnel-doctor
kind: prose
use: score
complaint: tunnel-doctor works in Claude Code, but Codex skips it at start-up as an invalid skill.
fault: 'The unquoted description holds `: `, which is not valid YAML.'
