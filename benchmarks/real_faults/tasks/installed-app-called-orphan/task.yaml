repository: daymade/claude-code-skills
commit: d4b27ff47f851519349c830e27cc8fabf268fedf
path: macos-cleaner
kind: script
use: score
complaint: find_app_remnants.py lists ~/Library/Containers/com.microsoft.VSCode as orphaned data, but Visual Studio Code is installed and I use it every day.
fault: Folders are matched against the names of apps only, never against their bundle identifiers.
