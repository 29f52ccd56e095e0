# The users and folders of a sandbox. src/sandbox/layout.ts holds the same numbers and paths.
ARG BASE
FROM ${BASE}
USER 0:0
COPY system.sh /opt/roundpen/
RUN ["/bin/sh", "/opt/roundpen/system.sh"]
ENV PATH=${PATH}:/opt/roundpen/bin HOME=/home/roundpen
LABEL roundpen.layer=1
HEALTHCHECK NONE
