# Runs once, as root, in the project's image. It needs only a POSIX shell and its usual tools.
set -eu

refuse() {
  echo "roundpen: $1" >&2
  exit 1
}

# A glibc system may have musl installed too, so ask which of them is the system's own.
if ldd --version 2>&1 | grep -q musl; then
  refuse 'it is based on musl, as Alpine is, and the Node that runs the relay needs glibc'
fi

# Entries are written by hand, since a small image has no useradd.
add_user() {
  touch /etc/passwd /etc/group
  if grep -q "^[^:]*:[^:]*:$2:" /etc/passwd /etc/group; then
    refuse "it already has a user or group with the id $2, which roundpen needs for itself"
  fi
  printf '\n%s\n' "$1:x:$2:$2::$3:/bin/sh" >> /etc/passwd
  printf '\n%s\n' "$1:x:$2:" >> /etc/group
  sed -i '/^$/d' /etc/passwd /etc/group
}
add_user roundpen 61000 /home/roundpen
add_user roundpen-relay 61001 /nonexistent

rm -rf /workspace /home/roundpen /etc/claude-code /opt/roundpen
mkdir -p /workspace /home/roundpen /tmp /opt/roundpen/bin /opt/roundpen/sealed/claude-code
chown 0:0 /opt /opt/roundpen /home
chmod 755 /opt /opt/roundpen /home
chmod 1777 /tmp
chown 61000:61000 /workspace /home/roundpen
chown -R 61001:61001 /opt/roundpen/sealed
ln -s /opt/roundpen/sealed/claude-code /etc/claude-code
