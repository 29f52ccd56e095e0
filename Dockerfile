# roundpen itself, for CI machines. Sandboxes run on the engine that it is given: see docs/images.md.
# The base needs Node 20.19 or later, npm and git.
ARG BASE=node:24-bookworm

FROM ${BASE} AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY . .
# The image holds what the npm package holds, with the dependencies that the lockfile names.
RUN npm pack --loglevel=error --pack-destination /tmp \
  && tar -xzf /tmp/roundpen-*.tgz -C /tmp \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && mv node_modules /tmp/package/

FROM ${BASE}
COPY --from=build /tmp/package /usr/local/lib/node_modules/roundpen
# A mounted checkout belongs to another user, and git would refuse to read it.
RUN ln -s ../lib/node_modules/roundpen/dist/cli/main.js /usr/local/bin/roundpen \
  && git config --system --add safe.directory '*'
WORKDIR /repo
ENTRYPOINT ["roundpen"]
CMD ["--help"]
