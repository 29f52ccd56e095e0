# Reads an issue and the code, changes nothing, and answers with data:
#
#   gh issue view 12 | roundpen run triage --input - --json | jq .result
agent: { name: claude, allowedTools: [Read, Grep, Glob], maxTurns: 20 }
prompt:
  text: |
    Triage the issue in your untrusted input. Find the code that it is about, and choose its labels.
    In a short comment, say where the cause probably lies, or what the reporter still has to tell us.
checks: none
output:
  type: object
  required: [labels, comment]
  additionalProperties: false
  properties:
    labels: { type: array, maxItems: 3, items: { enum: [bug, enhancement, question, needs-info] } }
    comment: { type: string, maxLength: 2000 }
limits: { iterations: 2, usd: 1, time: 10m }
