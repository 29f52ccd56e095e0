# When a maintainer adds the label "roundpen" to a pull request, works on its head until the checks pass.
# pull_request_target takes this file from the default branch, so the pull request cannot edit it.
# Add no step that checks the pull request out and runs it: only sandboxes should run its code.
name: Fix a pull request
on:
  pull_request_target:
    types: [labeled]
permissions: {}

jobs:
  agent:
    if: github.event.label.name == 'roundpen'
    concurrency: fix-${{ github.event.pull_request.number }}
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions:
      contents: read
    outputs:
      changed: ${{ steps.loop.outputs.changed }}
    steps:
      - id: loop
        uses: OWNER/roundpen@COMMIT
        with:
          loop: fix-until-green
          flags: --time=1h
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

  # Opens a draft into the pull request's own branch. For a fork, the artifact has the patch.
  propose:
    needs: agent
    if: >-
      !cancelled() && needs.agent.outputs.changed == 'true' &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: OWNER/roundpen/action/pr@COMMIT
