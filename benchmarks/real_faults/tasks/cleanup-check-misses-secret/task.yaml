repository: daymade/claude-code-skills
commit: f441a13faff811c7f20de27b379b7071d3738077
path: github-sensitive-data-cleanup
kind: script
use: score
complaint: My replacements file has `literal:pa$$w0rd+2024==>REMOVED`. That password is still in an old commit, yet verify_cleanup.py gives an empty remaining_patterns.
fault: Literal search strings are handed to git as regular expressions.
