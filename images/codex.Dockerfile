# Codex finds its helper programs beside itself, so its folder is kept whole.
ARG BASE
ARG CODEX
FROM ${CODEX} AS codex
FROM ${BASE}
COPY --from=codex /package/vendor /opt/roundpen/codex
RUN ["/bin/sh", "-c", "ln -s /opt/roundpen/codex/*/bin/codex /opt/roundpen/bin/codex"]
