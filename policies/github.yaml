# Read the run's own repository on GitHub, with git and gh. No push, no mutation, no other repository.
#
# The words in angle brackets come from the repository's remote, on github.com or at GH_HOST.
# Alone, this reads what is public, and GitHub answers no GraphQL. `github+token` adds your token.
version: 1
allow:
  # git fetch and git clone. A fetch is a POST, but changes nothing.
  - host: "<host>"
    paths: ["/<repository>/info/refs", "/<repository>.git/info/refs"]
    ignoreCase: true
    credential: github-git
  - host: "<host>"
    methods: [POST]
    paths: ["/<repository>/git-upload-pack", "/<repository>.git/git-upload-pack"]
    ignoreCase: true
    readOnly: true
    credential: github-git
  # gh api, gh run, gh release and gh pr diff. gh asks /meta which features the server has.
  - host: "<api>"
    paths: ["<rest>/repos/<repository>/**", "<rest>/meta", "<rest>/rate_limit"]
    ignoreCase: true
    credential: github
  # gh issue, gh pr and gh repo. Each query is parsed, and must stay inside the repository.
  - host: "<api>"
    methods: [POST]
    paths: ["<graphql>"]
    graphql: "<repository>"
    readOnly: true
    credential: github
deny:
  # Reads that show secrets: webhook addresses, leaked keys that GitHub found, and CI's variables.
  - host: "<api>"
    paths:
      - "<rest>/repos/*/*/hooks/**"
      - "<rest>/repos/*/*/secret-scanning/**"
      - "<rest>/repos/*/*/actions/*variables/**"
      - "<rest>/repos/*/*/environments/*/variables/**"
credentials:
  # The token is GH_TOKEN or GITHUB_TOKEN (GH_ENTERPRISE_TOKEN on your own server), or else what gh has.
  github: { <source>, variable: <variable> }
  github-git: { <source>, variable: <variable>, user: x-access-token }
