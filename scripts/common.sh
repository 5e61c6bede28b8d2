# shellcheck shell=bash
# What the scripts share. Messages go to stderr, so that `scripts/run ... --json` stays JSON.

say() { echo "set-up: $*" >&2; }

has() { PATH="$PATH:/usr/sbin:/sbin" command -v "$1" >/dev/null; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
  say "installing the system packages: $*"
  if has apt-get; then
    as_root apt-get update -qq &&
      as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
  elif has dnf; then
    as_root dnf install -y -q "$@"
  elif has pacman; then
    as_root pacman -S --needed --noconfirm "$@"
  elif has apk; then
    as_root apk add -q "$@"
  else
    say "no known package manager here; please install them yourself"
    return 1
  fi >&2
}
