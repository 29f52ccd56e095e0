# What roundpen does to a sandbox's workspace. It runs in the sandbox, so the host trusts none of its results.
#
# The objects and the index that count are in a git folder outside the workspace. The agent's `.git` only
# borrows from it, so nothing that the agent does there changes what is captured.
set -eu

export GIT_DIR="$SNAPSHOT_DIR" GIT_WORK_TREE="$PWD"
export HOME="$GIT_DIR" XDG_CONFIG_HOME="$GIT_DIR" GIT_CONFIG_NOSYSTEM=1 GIT_LITERAL_PATHSPECS=1 LC_ALL=C
export STAMP="$GIT_DIR/stamp"

# Asks the host to send everything afresh.
start_over() { exit 75; }

# Makes the folder $1 a repository whose only branch is at the commit $2.
init_repo() {
  echo 'ref: refs/heads/roundpen-work' >"$1/HEAD"
  echo "$2" >"$1/refs/heads/roundpen-work"
  echo '* -filter' >"$1/info/attributes"
  # Inode numbers and change times differ in each container; comparing them would mean reading every file.
  printf '%s\n' '[core]' 'repositoryformatversion = 0' 'checkStat = minimal' 'trustctime = false' \
    'protectNTFS = false' 'safecrlf = false' 'compression = 1' 'fsync = none' '[gc]' 'auto = 0' \
    '[user]' "name = $SNAPSHOT_NAME" "email = $SNAPSHOT_EMAIL" >"$1/config"
}

# Stores the pack on stdin, whose history runs from the commit $1 back to the commits in $2.
receive() {
  mkdir -p "$GIT_DIR/objects" "$GIT_DIR/refs/heads" "$GIT_DIR/info"
  init_repo "$GIT_DIR" "$1"
  printf '%s\n' $2 >"$GIT_DIR/roots"
  cat "$GIT_DIR/roots" >>"$GIT_DIR/shallow"
  : >>"$GIT_DIR/info/exclude"
  git index-pack --stdin >/dev/null
}

# Records the time, and the tracked folders with their inodes, for find_suspects.
stamp() {
  echo >"$STAMP"
  { printf './\0' && git ls-tree -r -d -z HEAD | sed -zn 's,^040000 [^\t]*\t,./,p'; } >"$GIT_DIR/tracked-folders"
  find_in_folders 0 '-printf "%i %p\0"' >"$GIT_DIR/inodes"
}

# A new container is slow to look a file up for the first time. That is done ahead of the capture, and nothing waits for it.
stamp_and_look() {
  stamp
  xargs -0 sh -c 'exec find "$@" -maxdepth 1 -cnewer "$STAMP"' - <"$GIT_DIR/tracked-folders" >/dev/null 2>&1 &
}

# Gives the agent a new repository at the commit $1.
make_agent_repo() {
  rm -rf .git
  mkdir -p .git/objects/info .git/refs/heads .git/info .git/hooks
  init_repo .git "$1"
  echo "$GIT_DIR/objects" >.git/objects/info/alternates
  cp "$GIT_DIR/index" .git/
  git --git-dir=.git fast-import --quiet <"$GIT_DIR/base-refs"
  # A second root is the base, which is too far back for the log. The first is then shown as its child.
  set -- $(cat "$GIT_DIR/roots")
  echo "${2-$1}" >.git/shallow
  # Git refuses a graft that changes nothing.
  if [ -n "${2-}" ] && [ "$(git cat-file commit "$1" | sed -n 2p)" != "parent $2" ]; then
    git --git-dir=.git replace --graft "$1" "$2"
  fi
  { echo "$SNAPSHOT_IGNORED" && cat "$GIT_DIR/info/exclude"; } >.git/info/exclude
}

# check_out COMMIT ROOTS REFS [HELD TREE]: REFS is input for fast-import. HELD is the tree that the workspace must
# hold, and TREE is the commit's. With these, only the difference is written.
check_out() {
  if [ -n "${4-}" ]; then
    # An earlier run's image of this commit needs nothing, unless there are other branches or tags by now.
    if [ "$4" = "$5" ] && [ "$(cat "$GIT_DIR/checked-out" 2>/dev/null)" = "$1 $2 $3." ]; then return 0; fi
    [ "$(git rev-parse -q --verify 'HEAD^{tree}' 2>/dev/null)" = "$4" ] || start_over
    receive "$1" "$2"
    # Git reads every file that is as young as its index.
    touch "$GIT_DIR/index"
    [ "$4" = "$5" ] || git read-tree --reset -u "$4" "$5"
  else
    rm -rf "$GIT_DIR/objects" "$GIT_DIR/shallow"
    receive "$1" "$2"
    invalidate_changed ls-files --stage -z
    git read-tree --reset -u "$1"
    stamp
  fi
  printf %s "$3" >"$GIT_DIR/base-refs"
  make_agent_repo "$1"
  # The dot keeps the last line ending, which the shell would drop when it reads this back.
  printf %s "$1 $2 $3." >"$GIT_DIR/checked-out"
}

# recover COMMIT: rebuilds the git folder, and leaves the workspace alone.
recover() {
  kept=$(cat "$GIT_DIR/info/exclude" 2>/dev/null || cat .git/info/exclude 2>/dev/null || true)
  rm -rf "$GIT_DIR"
  receive "$1" "$1"
  echo "$kept" >"$GIT_DIR/info/exclude"
  git read-tree "$1"
}

# find_in_folders DEPTH TESTS: runs find's TESTS on the tracked folders (0), or on what is directly in them too (1).
find_in_folders() {
  rm -f "$GIT_DIR"/found-*
  # Two processes share the work, each with a file to write to.
  xargs -0 -P2 -n100 sh -c "exec find \"\$@\" -maxdepth $1 $2 >>\"\$GIT_DIR/found-\$\$\" 2>/dev/null" - \
    <"$GIT_DIR/tracked-folders" || true
  cat "$GIT_DIR"/found-*
}

# Lists the files and folders outside which nothing has changed since the stamp. Size and modification time miss
# some edits, such as `cp -p` or two files swapped. But every edit moves a file's change time on, unless its whole
# folder is moved, and then that path has another inode. A deletion moves the change time of the file's folder.
find_suspects() {
  # Without these, there was no checkout, or the image's find is not GNU's.
  if [ -s "$GIT_DIR/inodes" ] && [ -s "$GIT_DIR/tracked-folders" ] && [ -e "$STAMP" ]; then
    find_in_folders 1 '-type d -printf "%i %p\0" -cnewer "$STAMP" -printf "d %p\0" -o ! -type d -cnewer "$STAMP" -printf "- %p\0"' |
      sort -zu >"$GIT_DIR/scanned"
    {
      # What is in only one of the lists is a changed file, or a folder that is new, gone or replaced.
      # A repository inside a tracked folder changes how git reads all of that folder.
      sort -z "$GIT_DIR/inodes" "$GIT_DIR/scanned" | uniq -zu | sed -z '/^d /d; s/^[^ ]* //; \,^\./\.git$,d; s,/\.git$,,'
      sed -zn 's,^d \(.*\),\1/,p' "$GIT_DIR/scanned" | xargs -0 -r git ls-tree -z --name-only HEAD -- |
        xargs -0 -r sh -c 'for file; do [ -e "./$file" ] || [ -L "./$file" ] || printf "./%s\0" "$file"; done' -
    } >"$GIT_DIR/suspects"
    # Git compares each path with each suspect, so past a few thousand it is quicker to read everything.
    [ "$(wc -c <"$GIT_DIR/suspects")" -gt 200000 ] || return 0
  fi
  printf '.\0' >"$GIT_DIR/suspects"
}

# Runs a command with the suspects as its last arguments.
on_suspects() {
  # With `.git` among them, git starts at the root, and so never looks through a link that has replaced a folder.
  xargs -0 -r "$@" -- .git <"$GIT_DIR/suspects"
}

# invalidate_changed LISTER: puts what that git command lists of the suspects in the index, with no stat data, so that
# git reads them.
invalidate_changed() {
  find_suspects
  on_suspects git "$@" >"$GIT_DIR/invalidated"
  git update-index -z --index-info <"$GIT_DIR/invalidated"
}

# excluding PATTERNS COMMAND: runs a command with an --exclude for each line of PATTERNS. These outrank any .gitignore.
excluding() {
  patterns=$1
  shift
  while IFS= read -r pattern; do
    [ -z "$pattern" ] || set -- "$@" "--exclude=$pattern"
  done <<END
$patterns
END
  "$@"
}

# tidy PATTERNS: back to the checked-out commit, but for the folders that match.
tidy() {
  echo "$1" >"$GIT_DIR/info/exclude"
  invalidate_changed ls-files --stage -z
  git read-tree --reset -u HEAD
  excluding "$1" git clean -ffdxq
  stamp
  make_agent_repo "$(git rev-parse HEAD)"
}

# mark NAME PATH: puts a mark in the index in place of PATH, so that git does not read it and the host can name it.
MARK='mark() {
  git update-index --add --replace --cacheinfo "100644,$(echo "roundpen left out: $1" | git hash-object -w --stdin),$2"
  git update-index --assume-unchanged -- "$2"
}'

# Of the paths on stdin, marks the files that cannot be read, and those that have become too large.
mark_files() {
  tests="-maxdepth 0 -type f \( -size +${MAX_FILE_BYTES}c -o ! -perm -400 \) -print0"
  sed -z 's,^,./,' | xargs -0 -r sh -c "find \"\$@\" $tests 2>/dev/null || true" - | xargs -0 -r sh -c "$MARK"'
    for file; do
      if [ ! -r "$file" ]; then mark unreadable "${file#./}"
      elif [ "$(git cat-file -s "HEAD:$file" 2>/dev/null)" != "$(stat -c %s "$file")" ]; then mark "large file" "${file#./}"
      fi
    done' -
}

# Whether the files on stdin are more than one change may hold, even without those that are too large themselves.
are_too_much() {
  xargs -0 -r stat -c %s -- 2>/dev/null | {
    files=0 bytes=0
    while read -r size; do
      files=$((files + 1))
      [ "$size" -gt "$MAX_FILE_BYTES" ] || bytes=$((bytes + size))
    done
    [ "$files" -gt "$MAX_FILES" ] || [ "$bytes" -gt "$MAX_BYTES" ]
  }
}

# Marks each new folder that is too much by itself, as build output can be, and takes it off the untracked list.
mark_folders() {
  eval "$MARK"
  GIT_INDEX_FILE="$GIT_DIR/index" git ls-files -z --others --directory | tr '\n\0' '?\n' | grep '/$' |
    while IFS= read -r folder; do
      # No path holds two slashes in a row, so they anchor the search.
      sed -z 's,^,//,' "$GIT_DIR/untracked" >"$GIT_DIR/anchored"
      grep -azF "//$folder" "$GIT_DIR/anchored" | sed -z 's,^//,,' | are_too_much || continue
      grep -azvF "//$folder" "$GIT_DIR/anchored" | sed -z 's,^//,,' >"$GIT_DIR/untracked"
      mark 'large folder' "${folder%/}"
    done
}

add_untracked() {
  unwanted=$(echo "$SNAPSHOT_IGNORED" && cat "$GIT_DIR/info/exclude")
  excluding "$unwanted" on_suspects git ls-files -z --others --exclude-standard >"$GIT_DIR/untracked"
  [ -s "$GIT_DIR/untracked" ] || return 0
  # Git lists a repository within the workspace as one folder, unless the index has an entry in it.
  if grep -qz '/$' "$GIT_DIR/untracked"; then
    grep -z '/$' "$GIT_DIR/untracked" | xargs -0 printf "100644 $(git hash-object -w /dev/null)\t%s.roundpen-entry\0" |
      git update-index -z --index-info
    [ "$1" -gt 0 ] || { echo 'Repositories are nested too deeply.' >&2 && exit 1; }
    add_untracked $(($1 - 1))
    git add --update
  else
    if are_too_much <"$GIT_DIR/untracked"; then mark_folders; fi
    mark_files <"$GIT_DIR/untracked"
    git update-index --add --replace -z --stdin <"$GIT_DIR/untracked"
  fi
}

# Git normalises line endings when it reads a file, even one that is just as it was checked out. $1 is the old tree.
undo_normalising() {
  git diff-index --cached -z --name-only --diff-filter=M "$1" |
    xargs -0 -r grep -lsZ "$(printf '\r')" -- |
    xargs -0 -r sh -c '
      for file; do
        if [ ! -L "$file" ] && git cat-file --filters "HEAD:$file" | cmp -s - "./$file"; then
          if [ -x "$file" ]; then mode=100755; else mode=100644; fi
          git update-index --cacheinfo "$mode,$(git rev-parse "HEAD:$file"),$file"
        fi
      done' -
}

# graft TREE BEFORE: prints TREE with the edits that turn the tree BEFORE into the index.
graft() {
  git diff-index --cached --raw --no-renames "$2" >"$GIT_DIR/edits"
  [ -s "$GIT_DIR/edits" ] || { echo "$1" && return; }
  {
    printf '%s\n' 'commit refs/scratch' 'committer <> 0 +0000' 'data 0' "M 040000 $1 \"\""
    sed -n 's/^[^\t]* D\t/D /p' "$GIT_DIR/edits"
    sed -n 's/^:[^ ]* \([^ ]*\) [^ ]* \([^ ]*\) [^D]\t/M \1 \2 /p' "$GIT_DIR/edits"
    printf '%s\n' 'ls ""' '' 'reset refs/scratch' ''
  } | git -c fastimport.unpackLimit=0 fast-import --quiet >"$GIT_DIR/grafted"
  read -r mode _ id _ <"$GIT_DIR/grafted"
  if [ "$mode" = missing ]; then git mktree </dev/null; else echo "$id"; fi
}

# capture TREE MAX_FILES MAX_FILE_BYTES MAX_BYTES: a pack of what is new since TREE on stdout, and the new tree's id
# as stderr's last line. Git is shown only the suspects, so its work does not grow with the repository.
capture() {
  MAX_FILES=$2 MAX_FILE_BYTES=$3 MAX_BYTES=$4
  [ "$(git rev-parse -q --verify 'HEAD^{tree}' 2>/dev/null)" = "$1" ] || start_over
  # An index and an object folder of its own, so that checkpoints do not add up on the sandbox's disk.
  export GIT_INDEX_FILE="$GIT_DIR/captured" GIT_OBJECT_DIRECTORY="$GIT_DIR/captured-objects"
  export GIT_ALTERNATE_OBJECT_DIRECTORIES="$GIT_DIR/objects"
  rm -rf "$GIT_INDEX_FILE" "$GIT_INDEX_FILE.lock" "$GIT_OBJECT_DIRECTORY"
  mkdir "$GIT_OBJECT_DIRECTORY"
  invalidate_changed ls-tree -r -z HEAD
  before=$(git write-tree)
  [ ! -s "$GIT_DIR/invalidated" ] || sed -z 's/^[^\t]*\t//' "$GIT_DIR/invalidated" | mark_files
  git add --update
  add_untracked 8
  undo_normalising "$before"
  tree=$(graft "$1" "$before")
  if [ "$tree" != "$1" ]; then
    { echo "$tree" && git diff-tree -r -t --no-renames "$1" "$tree" | sed -n 's/^:[^ ]* \(040\|1[02]0\)[^ ]* [^ ]* \([^ ]*\) .*/\2/p'; } |
      git pack-objects --stdout --quiet --window=0
  fi
  echo "$tree" >&2
}

"$@"
