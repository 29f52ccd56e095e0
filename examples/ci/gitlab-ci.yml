# Runs roundpen.yaml from a schedule, or by hand with MERGE_REQUEST set to a merge request's number.
# The pipeline belongs to the default branch, so a merge request can edit neither this job nor the loop.
# Make ANTHROPIC_API_KEY a protected, masked variable, and ROUNDPEN_IMAGE a build of roundpen's Dockerfile.
roundpen:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE =~ /^(schedule|web)$/
  image:
    name: $ROUNDPEN_IMAGE
    entrypoint: [""]
  services:
    - docker:dind
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client
  timeout: 150m
  script:
    - |
      if [ -n "$MERGE_REQUEST" ]; then
        # Fetched, never checked out: the working tree is where the loop and its policy come from.
        git fetch --depth=1 origin "refs/merge-requests/$MERGE_REQUEST/head"
        git log -1 --format='Merge request at %H: %B' FETCH_HEAD |
          roundpen run --base FETCH_HEAD --input - --time 2h --out roundpen-run
      else
        roundpen run --time 2h --out roundpen-run
      fi
  artifacts:
    when: always
    paths: [roundpen-run/]
