repository: daymade/claude-code-skills
commit: bfd8e32225076bf1cd9e0631bf5aa6574a7831f4
path: daymade-claude-code/claude-skills-troubleshooting
kind: script
use: practice
complaint: diagnose_plugins.py tells me a marketplace is stale although I updated it today, and says nothing about one that I last updated two months ago.
fault: Freshness is taken from the cache folder's modification time instead of the marketplace's lastUpdated record.
