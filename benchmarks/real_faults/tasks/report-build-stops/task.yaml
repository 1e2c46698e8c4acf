repository: Desko77/claude-code-skills-1c
commit: b9b788525dc356f6fc53d6ec3174a5ba7f03903d
path: skills/1c-erf-build
kind: command
use: score
complaint: I have the whole collection installed and 1c-epf-build builds my data processors, but when I build a report with this skill, PowerShell quits with an error before 1C even starts.
fault: All three commands call the shared script in a folder named epf-build, and the skill that holds it is 1c-epf-build.
