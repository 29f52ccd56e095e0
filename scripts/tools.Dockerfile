# The toolchains that the engine tests drive inside sandboxes. scripts/lib/tools-image.mjs builds it.
ARG BASE
FROM ${BASE}
# Debian 12's own cargo is too old for today's registry protocol; its cargo-web is not.
RUN apt-get update \
  && cargo=$(apt-cache show cargo-web > /dev/null 2>&1 && echo cargo-web || echo cargo) \
  && mkdir -p /usr/share/man/man1 \
  && printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    curl gh make gcc libc6-dev golang-go "$cargo" default-jdk-headless maven postgresql \
    python3 python3-pip python3-venv python3-pytest python-is-python3 \
  && apt-get clean && rm -rf /var/lib/apt/lists/*
COPY test-tools /opt/test-tools
RUN cd /opt/test-tools \
  && ln -sf "$PWD/node_modules/.bin/pnpm" "$PWD/node_modules/.bin/yarn" /usr/local/bin/ \
  && if [ -e uv ]; then ln -s "$PWD/uv" /usr/local/bin/; else pip install --break-system-packages uv; fi
