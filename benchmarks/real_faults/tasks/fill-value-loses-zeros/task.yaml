repository: Desko77/claude-code-skills-1c
commit: 784ca8312f596e8cc10f90153ac699f3f0f5240e
path: skills/1c-meta-edit
kind: script
use: score
complaint: I set FillValue of the attribute Артикул in this catalog to "001" with meta-edit.py, and 1C then fills new items with 1 instead of 001.
fault: The type of a value is guessed from how it is written, not taken from the attribute's type.
files:
- Catalog.xml
