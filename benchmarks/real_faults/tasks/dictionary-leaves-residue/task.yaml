repository: daymade/claude-code-skills
commit: 75b543439196cb10c152ee3f6cf47afe2bc01fdf
path: daymade-audio/transcript-fixer
kind: script
use: score
complaint: My dictionary has 克劳 → Claude and 克劳德 → Claude, and stage 1 turns 克劳德 into "Claude德" instead of "Claude".
fault: Corrections are applied in alphabetical order, so a short rule fires inside the text of a longer one.
