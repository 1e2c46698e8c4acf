repository: daymade/claude-code-skills
commit: 5398d75735be13855ffa7ffcad98ed6c16450eb6
path: daymade-claude-code/read-claude-web-conversation
kind: script
use: score
complaint: render_transcript.py refuses this ordinary conversation, claiming that content would be lost; it should render it without my passing --allow-lossy.
fault: Text blocks that hold only white space count as content in the budget but as dropped in the tally.
files:
- conversation.json
