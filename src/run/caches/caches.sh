# What roundpen does with build caches inside a sandbox. $KEPT is a folder in the home, which an image keeps.
# There, roots/ID lists the folders of each cache, and the date of `stored` says when the caches were complete.
set -eu

# list MARK: MARK's time, and then the size and path of all that was written since.
list() {
  find "$1" -printf '%Ts\0'
  find "$PWD" "$HOME" /tmp \( -name .git -o -path "$SNAPSHOT_DIR" \) -prune -o \
    -cnewer "$1" \( -type f -o -type d -o -type l \) -printf '%s %p\0' 2>/dev/null || true
}

# Packs the paths on stdin, which are relative to the root. The POSIX format keeps their exact times.
pack() {
  tar -cf- --format=posix -C/ --no-recursion --null -T-
}

# repack IDS: packs these caches again, in a sandbox whose image has them.
repack() {
  { echo "$KEPT/stored" && for id; do echo "$KEPT/roots/$id" && cat "$KEPT/roots/$id"; done; } |
    sed "s,^/tmp/,$KEPT/tmp/,; s,^/,," | tar -cf- --format=posix -C/ --ignore-failed-read --verbatim-files-from -T-
}

unpack() {
  # An image does not keep /tmp, so what belongs there waits in $KEPT.
  tar -xf- -C/ --transform "s,^tmp/,${KEPT#/}/tmp/,S"
  # A cache is never part of an agent's change, even if no .gitignore names it.
  cat "$KEPT"/roots/* | sed -n "s,^$PWD/,/,p" | sed 's/[][*?\\ ]/\\&/g' |
    tee -a "$SNAPSHOT_DIR/info/exclude" >>.git/info/exclude
}

# settle TIME: dates the tracked files as they were when the caches were built, which began at TIME.
# The checks had changed the files on stdin, so those must look newer than the caches instead.
settle() {
  export GIT_DIR="$SNAPSHOT_DIR" GIT_WORK_TREE="$PWD"
  git ls-files -z | sed -z 's,^,./,' |
    xargs -0 -r sh -c 'find "$@" -maxdepth 0 -newermt "@$0" -exec touch -h -d "@$0" {} +' "$1"
  # An image keeps times only to the second.
  xargs -0 -r sh -c 'sleep 1; touch -h -- "$@"' -
  git update-index -q --refresh
  cp "$GIT_DIR/index" .git/
  link_tmp
  [ ! -e "$KEPT/roots/go" ] || settle_go <"$KEPT/roots/go"
  : >"$KEPT/stored"
}

settle_go() {
  while IFS= read -r cache; do
    # Go touches each entry that it uses once that is an hour old, and a sandbox copies whatever it touches.
    find "$cache"/?? -mindepth 1 -exec touch -d '+1 year' {} +
    # This is what `go clean -testcache` does.
    date +%s%N >"$cache/testexpire.txt"
  done
}

link_tmp() {
  [ ! -d "$KEPT/tmp" ] || ln -sf "$KEPT"/tmp/* /tmp/
}

# open IDS: makes the caches ready for use, and renews the stale ones. The files that differ from the base are on stdin.
open() {
  link_tmp
  # Tools find a change by its date.
  if xargs -0 -r sh -c 'find "$@" -maxdepth 0 -type f ! -newer "$0"' "$KEPT/stored" 2>/dev/null | grep -q .; then
    echo "A changed file looks older than they do, as when the engine's clock has been set back." >&2
    exit 1
  fi
  for id; do "renew_$id"; done
}

# Without its records of what it has done, Go does it all again.
renew_go() {
  while IFS= read -r cache; do find "$cache"/?? -name '*-a' -delete; done <"$KEPT/roots/go"
}

# This rebuilds the project's own crates, and spares its dependencies.
renew_cargo() {
  git ls-files -z '*.rs' | xargs -0 -r touch -c --
}

"$@"
