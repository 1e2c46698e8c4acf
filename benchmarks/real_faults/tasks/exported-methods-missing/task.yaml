repository: Desko77/claude-code-skills-1c
commit: b6121e8f5a9484764093bfce2a13d8293b5fd4fa
path: skills/1c-config-index
kind: script
use: score
complaint: For this common module, config-index.py lists only one exported method, although three are declared with Экспорт.
fault: String literals are blanked before comments, so an odd quotation mark in a comment swallows the code after it.
files:
- Module.bsl
