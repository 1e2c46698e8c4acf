repository: daymade/claude-code-skills
commit: 5a19b71a5776d75bcb330341f9719919b55f3ab4
path: daymade-audio/transcript-fixer
kind: script
use: score
complaint: 'I ran fix_transcription.py --input talk.md --domain general --stage 1 --output fixed.md and it said "Saved", but I cannot open fixed.md: the corrected transcript should be in that file.'
fault: --output is always taken for a folder, so a folder named fixed.md is created.
