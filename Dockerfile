# roundpen itself, for CI machines. Sandboxes run on the engine that it is given: see docs/images.md.
# The base needs Node 20.19 or later, npm and git.
ARG BASE=node:24-bookworm

FROM ${BASE} AS dependencies
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund --cache /tmp/npm && rm -rf /tmp/npm

FROM dependencies AS build
RUN npm install --include=dev --ignore-scripts --no-audit --no-fund --cache /tmp/npm && rm -rf /tmp/npm
COPY . .
# The image holds just what the npm package holds.
RUN npm pack --loglevel=error --pack-destination /tmp && tar -xzf /tmp/roundpen-*.tgz -C /tmp

FROM ${BASE}
# A mounted checkout belongs to another user, and git would refuse to read it.
RUN ln -s ../lib/node_modules/roundpen/dist/cli/main.cjs /usr/local/bin/roundpen \
  && git config --system --add safe.directory '*'
WORKDIR /repo
ENTRYPOINT ["roundpen"]
CMD ["--help"]
COPY --from=dependencies /source/node_modules /usr/local/lib/node_modules/roundpen/node_modules
COPY --from=build /tmp/package /usr/local/lib/node_modules/roundpen
