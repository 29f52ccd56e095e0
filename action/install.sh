#!/bin/sh
# Builds roundpen in the Action's own folder, so that no file of the user's repository can steer npm.
set -eu
cd "$(dirname "$0")/.."
if [ -e dist/cli/main.js ]; then exit 0; fi
npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error
node scripts/build.mjs
