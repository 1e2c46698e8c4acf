repository: daymade/claude-code-skills
commit: 9c1b088c3093ff94490f44b87d2d0a98f398c752
path: daymade-claude-code/claude-switch-models-setup
kind: script
use: practice
complaint: claude-profiles-doctor keeps reporting drift for the usage-data folder in one of my profiles, and the --repair it tells me to run changes nothing; that profile should be healthy.
fault: The doctor calls every real folder in a profile drift, even when ~/.claude has no such folder to link to.
