repository: Desko77/claude-code-skills-1c
commit: 7a196dad3057df0ebce423a2ca30ddfe0ab8950b
path: skills/1c-subsystem-edit
kind: script
use: score
complaint: This definition file adds the catalog to my subsystem with subsystem-edit.ps1 on Windows, but with subsystem-edit.py on Linux nothing is added.
fault: The Python port matches JSON keys and operation names by case, while PowerShell does not.
files:
- edit.json
