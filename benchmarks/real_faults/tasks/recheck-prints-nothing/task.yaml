repository: daymade/claude-code-skills
commit: f5f4c41e716aa34eab03f06d5128cd1a3a7dca90
path: daymade-skill/skill-creator
kind: command
use: score
complaint: I added a "see step 4" line to a skill and ran git add; the mechanical re-check for references that SKILL.md prescribes then printed nothing, as if I had added none.
fault: The documented `git diff -U0 -- <file>` shows only changes that are not staged.
