# Copy this to .github/workflows/ in the repository that holds your skills.
name: Repair skills

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

# Two runs at once would each start a branch for the same failure.
concurrency: upper

jobs:
  repair:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5

      - name: Install the agent under test
        run: npm install --global @anthropic-ai/claude-code

      # Put the repository that you keep upper in, and one of its commits, in place of OWNER/upper@main.
      - id: upper
        uses: OWNER/upper@main
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          skills: skills
          publish: pr
          max-cost: 20
          max-minutes: 60

      - if: always() && steps.upper.outputs.reports
        uses: actions/upload-artifact@v4
        with:
          name: upper-reports
          path: ${{ steps.upper.outputs.reports }}
