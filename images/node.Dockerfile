# The Node that runs the relay. It stays off PATH, so the project's own Node is untouched.
ARG BASE
ARG NODE
FROM ${NODE} AS node
FROM ${BASE}
COPY --from=node /package/bin/node /opt/roundpen/node
# A program that its user cannot read is not dumpable: the workload cannot trace it or open its pipes.
RUN ["/bin/sh", "-c", "chmod 711 /opt/roundpen/node && /opt/roundpen/node --version || { echo 'roundpen: the Node that runs the relay needs glibc 2.28 or later and libstdc++'; exit 1; }"]
