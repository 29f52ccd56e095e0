# Fetch from Maven Central and Gradle's plugin portal. Read-only: GET and HEAD, with no body.
#
# Where your ~/.m2/settings.xml has a mirror of Central, that is used, for Gradle too.
# `maven+token` adds the user name and password of the server that has the mirror's id.
version: 1
registry:
  tool: maven
  # Your mirror answers for these, if you have one.
  public: [https://repo.maven.apache.org/maven2/, https://repo1.maven.org/maven2/]
allow:
  - { host: plugins.gradle.org, paths: ["/m2/**"] }
  - { host: plugins-artifacts.gradle.org }
