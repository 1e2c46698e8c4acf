repository: Desko77/claude-code-skills-1c
commit: 5a6fab02032c6c79db5add4e8e7edf0278345c2f
path: skills/1c-mxl-compile
kind: script
use: score
complaint: mxl-compile.py does not give me a usable template for this definition; I expect the three headings side by side, from left to right.
fault: A cell without `col` is not given the next free column.
files:
- layout.json
