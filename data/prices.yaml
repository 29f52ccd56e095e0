# List prices in US dollars for a million tokens, as of 2026-12-25. None was checked against a bill.
# To change or add one, use `models.prices` in your own config: see docs/spend.md.
#
# Sources:
# - Opus and Sonnet 5.6, Fable 5.2: what Claude Code 2.1.358 itself counts.
# - GPT-6.2 and 6.3: LiteLLM's release notes. Their long-context rates, and GPT-6.2 Sol's cache rates,
#   are assumed to follow GPT-6's.
# - All others: the providers' price pages, as collected in Pydantic's genai-prices 0.1.13.
#
# Unless stated, Anthropic's cache writes cost 1.25 times the input rate (2 times for an hour's),
# and OpenAI's the input rate.

models:
  claude-fable-5-2: { input: 8, output: 40, cacheRead: 0.2 }
  claude-fable-5-1: { input: 10, output: 50, cacheRead: 0.25 }
  claude-fable-5: { input: 10, output: 50, cacheRead: 1 }
  claude-opus-5-6: { input: 4, output: 20, cacheRead: 0.2, fast: 2 }
  claude-opus-5-5: { input: 4, output: 20, cacheRead: 0.2 }
  claude-opus-5: { input: 5, output: 25, cacheRead: 0.5 }
  claude-opus-4-8: { input: 5, output: 25, cacheRead: 0.5 }
  claude-opus-4-7: { input: 5, output: 25, cacheRead: 0.5 }
  claude-opus-4-6: { input: 5, output: 25, cacheRead: 0.5 }
  claude-opus-4-5: { input: 5, output: 25, cacheRead: 0.5 }
  claude-opus-4-1: { input: 15, output: 75, cacheRead: 1.5 }
  claude-opus-4: { input: 15, output: 75, cacheRead: 1.5 }
  claude-sonnet-5-6: { input: 2, output: 10, cacheRead: 0.1 }
  claude-sonnet-5-5: { input: 2, output: 10, cacheRead: 0.1 }
  claude-sonnet-5: { input: 2, output: 10, cacheRead: 0.2 }
  claude-sonnet-4-6: { input: 3, output: 15, cacheRead: 0.3 }
  claude-sonnet-4-5:
    input: 3
    output: 15
    cacheRead: 0.3
    long: { above: 200000, input: 6, output: 22.5, cacheRead: 0.6 }
  claude-sonnet-4: { input: 3, output: 15, cacheRead: 0.3 }
  claude-3-7-sonnet: { input: 3, output: 15, cacheRead: 0.3 }
  claude-3-5-sonnet: { input: 3, output: 15, cacheRead: 0.3 }
  claude-haiku-5-5:
    input: 0.1
    output: 0.5
    cacheRead: 0.01
    long: { above: 100000, input: 0.5, output: 2.5, cacheRead: 0.05 }
  claude-haiku-4-5: { input: 1, output: 5, cacheRead: 0.1 }
  claude-3-5-haiku: { input: 0.8, output: 4, cacheRead: 0.08 }

  gpt-6.3-astra:
    input: 8
    output: 40
    cacheRead: 0.4
    cacheWrite: 10
    long: { above: 272000, input: 16, output: 60, cacheRead: 0.8, cacheWrite: 20 }
  gpt-6.2-astra:
    input: 8
    output: 40
    cacheRead: 0.4
    cacheWrite: 10
    long: { above: 272000, input: 16, output: 60, cacheRead: 0.8, cacheWrite: 20 }
  gpt-6-astra:
    input: 10
    output: 50
    cacheRead: 1
    cacheWrite: 12.5
    long: { above: 272000, input: 20, output: 75, cacheRead: 2, cacheWrite: 25 }
    fast: 2
  gpt-6.2-sol:
    input: 2
    output: 10
    cacheRead: 0.2
    cacheWrite: 2.5
    long: { above: 272000, input: 4, output: 15, cacheRead: 0.4, cacheWrite: 5 }
  gpt-6.1-sol:
    input: 2
    output: 10
    cacheRead: 0.1
    cacheWrite: 2.5
    long: { above: 272000, input: 4, output: 15, cacheRead: 0.2, cacheWrite: 5 }
  gpt-6-sol:
    input: 2
    output: 10
    cacheRead: 0.2
    cacheWrite: 2.5
    long: { above: 272000, input: 4, output: 15, cacheRead: 0.4, cacheWrite: 5 }
  gpt-6-luna:
    input: 0.1
    output: 0.5
    cacheRead: 0.01
    cacheWrite: 0.125
    long: { above: 272000, input: 0.2, output: 0.75, cacheRead: 0.02, cacheWrite: 0.25 }
  gpt-5.6-sol:
    input: 4
    output: 20
    cacheRead: 0.4
    cacheWrite: 5
    long: { above: 272000, input: 8, output: 30, cacheRead: 0.8, cacheWrite: 10 }
    fast: 2
  gpt-5.6-terra:
    input: 2
    output: 12
    cacheRead: 0.2
    cacheWrite: 2.5
    long: { above: 272000, input: 4, output: 18, cacheRead: 0.4, cacheWrite: 5 }
  gpt-5.6-luna:
    input: 0.2
    output: 1.2
    cacheRead: 0.02
    cacheWrite: 0.25
    long: { above: 272000, input: 0.4, output: 1.8, cacheRead: 0.04, cacheWrite: 0.5 }
  gpt-5.5:
    input: 5
    output: 30
    cacheRead: 0.5
    long: { above: 272000, input: 10, output: 45, cacheRead: 1 }
    fast: 2.5
  gpt-5.4:
    input: 2.5
    output: 15
    cacheRead: 0.25
    long: { above: 272000, input: 5, output: 22.5, cacheRead: 0.5 }
    fast: 2
  gpt-5.4-mini: { input: 0.75, output: 4.5, cacheRead: 0.075 }
  gpt-5.4-nano: { input: 0.2, output: 1.25, cacheRead: 0.02 }
  gpt-5.3-codex: { input: 1.75, output: 14, cacheRead: 0.175, fast: 2 }
  gpt-5.2: { input: 1.75, output: 14, cacheRead: 0.175, fast: 2 }
  gpt-5.1: { input: 1.25, output: 10, cacheRead: 0.125, fast: 2 }
  gpt-5.1-codex-mini: { input: 0.25, output: 2, cacheRead: 0.025 }
  gpt-5: { input: 1.25, output: 10, cacheRead: 0.125, fast: 2 }
  gpt-5-mini: { input: 0.25, output: 2, cacheRead: 0.025 }
  gpt-5-nano: { input: 0.05, output: 0.4, cacheRead: 0.005 }
  gpt-4.1: { input: 2, output: 8, cacheRead: 0.5 }
  gpt-4.1-mini: { input: 0.4, output: 1.6, cacheRead: 0.1 }
  gpt-4o: { input: 2.5, output: 10, cacheRead: 1.25 }
  gpt-4o-mini: { input: 0.15, output: 0.6, cacheRead: 0.075 }
  o3: { input: 2, output: 8, cacheRead: 0.5 }
  o4-mini: { input: 1.1, output: 4.4, cacheRead: 0.275 }

aliases:
  default: claude-opus-5-6
  opus: claude-opus-5-6
  opusplan: claude-opus-5-6
  sonnet: claude-sonnet-5-6
  haiku: claude-haiku-5-5
  fable: claude-fable-5-2
  claude-opus-4-0: claude-opus-4
  claude-sonnet-4-0: claude-sonnet-4
  gpt-5.6: gpt-5.6-sol
  gpt-5.2-codex: gpt-5.2
  gpt-5.1-codex: gpt-5.1
  gpt-5.1-codex-max: gpt-5.1
  gpt-5-codex: gpt-5

# Dollars for one search by the provider.
webSearch: 0.01
# What Anthropic multiplies its rates by for inference that stays in the United States.
usOnly: 1.1
# A cautious guess at the multiple for a tier that was served without being asked for, and has no price.
unknownTier: 6
