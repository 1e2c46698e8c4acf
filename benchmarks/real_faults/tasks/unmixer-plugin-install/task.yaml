repository: daymade/claude-code-skills
commit: de8b80328346c8140aa084fd24fb0a9bfdc1155b
path: repomix-unmixer
kind: command
use: practice
complaint: 'I installed repomix-unmixer as a marketplace plugin, and the first command it runs stops with "can''t open file ... unmix_repomix.py: No such file or directory".'
fault: Every documented command hard-codes ~/.claude/skills/repomix-unmixer/ as the script's place.
