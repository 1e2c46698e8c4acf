repository: daymade/claude-code-skills
commit: 3f71ea752f22e723609d9f65a62a89fb26d51b3b
path: claude-code-history-files-finder
kind: script
use: score
complaint: recover_content.py says that it recovered all the files of my session, but the output folder holds fewer, and src/utils.py came back with the wrong content.
fault: Recovered files are saved by base name only, so files with the same name overwrite each other.
