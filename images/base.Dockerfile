# Turns a bare Debian or Ubuntu into a stand-in for the official Node image, with no image registry.
ARG BASE
ARG NODE
ARG NPM
FROM ${NODE} AS node
FROM ${NPM} AS npm
FROM ${BASE}
COPY --from=node /package/bin/node /usr/local/bin/node
COPY --from=npm /package /usr/local/lib/node_modules/npm
RUN cd /usr/local/bin \
  && ln -s ../lib/node_modules/npm/bin/npm-cli.js npm \
  && ln -s ../lib/node_modules/npm/bin/npx-cli.js npx \
  && chmod +x npm npx \
  && NODE_DISABLE_COMPILE_CACHE=1 npm --version
CMD ["node"]
