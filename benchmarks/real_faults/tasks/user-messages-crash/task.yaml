repository: daymade/claude-code-skills
commit: d26393b52db8ae38248951cf5fe6cf9f99fdc7cb
path: daymade-claude-code/claude-code-history-files-finder
kind: script
use: score
complaint: '`extract_user_messages.py reports/august/my-words` scans my whole history and then dies with a traceback instead of writing the two files.'
fault: The folder of the output path is never created.
