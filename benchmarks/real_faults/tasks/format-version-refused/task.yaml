repository: Desko77/claude-code-skills-1c
commit: 91c21232cf91762f76c13245f4d83f655a46c0d6
path: skills/1c-cf-init
kind: script
use: score
complaint: Our platform dumps configurations in format 2.19, and cf-init.py will not create one in that format.
fault: The format version is checked against a closed list that lacks 2.19.
