# The relay comes last, since it changes with every release.
ARG BASE
FROM ${BASE}
COPY relay /opt/roundpen/relay
USER 61000:61000
