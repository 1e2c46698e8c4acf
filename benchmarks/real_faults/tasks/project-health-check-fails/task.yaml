repository: daymade/claude-code-skills
commit: f52e696a8f5324e826a061c5fea509970490a3a0
path: github-contributor
kind: command
use: score
complaint: When the agent sizes up a project for me, its quick check of the project's health ends in an error from gh, although I am logged in and the repository exists.
fault: The gh repo view command asks for two JSON fields that it does not have, stargazersCount and openIssues.
