repository: daymade/claude-code-skills
commit: b041a68f86921e905fc465a681ee602aa6746afb
path: skill-creator
kind: script
use: score
complaint: Running `scripts/package_skill.py path/to/my-skill` as the skill tells me to ends at once in ModuleNotFoundError.
fault: The script imports from the package `scripts`, which is not on the path when it is run as a file.
