# Fetch Go modules. Read-only: GET and HEAD, with no body.
#
# Where your own GOPROXY names proxies, those are used. `go+token` adds the login that is in each URL.
# The public proxy fetches any module path that it is asked for, so a path can carry data to any server.
# Where that matters, grant this policy to setup only.
version: 1
registry:
  tool: go
  # Your first proxy answers for this one, if you have your own.
  public: [https://proxy.golang.org/]
allow:
  - { host: sum.golang.org, paths: ["/latest", "/lookup/**", "/tile/**"] }
  # The public proxy redirects large modules here.
  - { host: storage.googleapis.com, paths: ["/proxy-golang-org-prod/**"] }
