# Every key of a loop file in format 1, but for `workflow`, which takes the place of the prompt.
version: 1
agent:
  {
    name: claude,
    model: sonnet,
    maxTurns: 9,
    allowedTools: [Read, Bash],
    disallowedTools: [Write],
    deny: ["Bash(rm *)"],
    bare: true,
  }
prompt: { text: "Work on {{ args.area }}. {{ commands.log }}" }
args: { area: parsing }
commands: [{ name: log, run: git log -1, timeout: 5s }]
plan: plan.md
pick: echo 1
goal: It parses
judge: codex
promise: DONE
gate: true
repeat: false
parallel: 1
context: continue
when: test -e plan.md
output: { type: object }
image: node:24
packages: [jq]
setup: { run: npm ci, inputs: [package.json], keep: [vendor], timeout: 9m }
build: npm run build
env: { MODE: test }
services:
  db:
    {
      image: "postgres:17",
      ports: [5432],
      command: postgres,
      env: { A: b },
      writable: [/data],
      ready: pg_isready,
    }
policy: { setup: [npm], agent: [policy.yaml], checks: [] }
checks:
  - { name: tests, run: npm test, cwd: app, timeout: 5m, report: [junit.xml], noNewFailures: true, passes: 2 }
  - { name: types, run: tsc, score: { count: error, better: lower, target: 1, tolerance: 2 } }
  - { name: secret, run: sh hidden/check.sh, heldOut: true, security: true }
protect: [test/**]
allowEdit: [test/old.js]
heldOut: [hidden]
lock: database
limits:
  {
    iterations: 7,
    usd: 3,
    time: 2h,
    tokens: 9000,
    until: "07:00",
    stalls: 4,
    attempts: 5,
    repeats: 6,
    iterationUsd: 1,
    iterationTokens: 900,
    iterationTime: 10m,
    idle: 1m,
    agents: 20,
    concurrency: 2,
    outputTokens: 800,
    memory: 1g,
    cpus: 1,
    pids: 100,
    disk: 2g,
  }
on:
  cron: "0 3 * * *"
  at: 2030-01-31T09:00
  timezone: Europe/Oslo
  fire: true
  github:
    [
      {
        event: issue,
        action: labeled,
        branch: main,
        label: agent,
        author: dev,
        outsiders: true,
        bots: ["ci[bot]"],
      },
    ]
  overlap: skip
  perHour: 3
  dailyUsd: 4
  monthlyUsd: 40
