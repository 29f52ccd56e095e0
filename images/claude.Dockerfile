# Claude Code is one native program.
ARG BASE
ARG CLAUDE
FROM ${CLAUDE} AS claude
FROM ${BASE}
COPY --from=claude /package/claude /opt/roundpen/bin/claude
