# A policy file in format 1.
version: 1
extends: []
allow:
  - {
      host: api.test,
      methods: [GET, POST],
      paths: ["/v2/**"],
      phases: [agent],
      credential: api,
      readOnly: true,
    }
  - { host: db.test, port: 5432, local: true, tunnel: true }
deny: [{ host: api.test, paths: ["/v2/admin/**"] }]
credentials:
  api: { env: API_TOKEN, header: "X-Api-Key: {}", variable: API_KEY }
  tools: { command: echo made-up, user: dev }
mcp:
  tracker: { url: "https://tracker.test/mcp", tools: [search], credential: tools, readOnly: true }
limits: { connections: 9, requests: 99, sent: 1m, received: 2m, idle: 30s }
ceiling: { usd: 50, time: 12h }
