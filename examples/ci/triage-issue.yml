# Labels each new issue, and leaves one comment. The loop is examples/loops/triage.yaml.
# Anyone who can open an issue can spend that loop's budget, so give the key a monthly limit at its provider.
name: Triage an issue
on:
  issues:
    types: [opened]
permissions: {}

jobs:
  # Reads the stranger's text, and cannot write.
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: OWNER/roundpen@COMMIT
        with:
          loop: triage
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

  # Can write to issues, and runs no agent.
  post:
    needs: agent
    runs-on: ubuntu-latest
    permissions:
      issues: write
    steps:
      - uses: OWNER/roundpen/action/triage@COMMIT
        with:
          labels: |
            bug
            enhancement
            question
            needs-info
