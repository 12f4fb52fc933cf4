#!/bin/sh
# Installs, updates or removes greenkeep. It needs no root, and never touches your settings or state.
set -eu

usage() {
  cat <<'END'
usage: install.sh [ARCHIVE] [--sha256 HEX] [--prefix DIR] [--profile NAME] [--uninstall]

  ARCHIVE         a release archive, as a file or a URL; with none, build this checkout
  --sha256 HEX    the archive's checksum [default: the one in ARCHIVE.sha256]
  --prefix DIR    where bin/ and share/ are [default: ~/.local]
  --profile NAME  the cargo profile of a build [default: release]
  --uninstall     remove what this script installed
END
}

fail() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit "${3:-1}"
}

# The files that the program prints, each after the arguments that print it.
extras() {
  printf '%s\n' \
    'man:man/man1/greenkeep.1' \
    'completions bash:bash-completion/completions/greenkeep' \
    'completions zsh:zsh/site-functions/_greenkeep' \
    'completions fish:fish/vendor_completions.d/greenkeep.fish'
}

fetch() {
  case $1 in
    http://* | https://* | file://*)
      if command -v curl >/dev/null; then curl --fail --silent --show-error --location --output "$2" "$1"
      else wget --quiet --output-document "$2" "$1"; fi ;;
    *) cp -- "$1" "$2" ;;
  esac
}

checksum() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -c 1-64
}

unpack() {
  fetch "$archive" "$scratch/archive" || fail "cannot get $archive" "check the path or the address"
  if [ -z "$expected" ]; then
    fetch "$archive.sha256" "$scratch/sum" || fail "cannot get $archive.sha256" "give the checksum with --sha256"
    expected=$(head -n 1 "$scratch/sum" | cut -c 1-64)
  fi
  [ "$(checksum "$scratch/archive")" = "$(printf %s "$expected" | tr A-F a-f)" ] ||
    fail "$archive does not match its checksum, so nothing was installed" "download both again"
  mkdir "$scratch/bin"
  tar -xzf "$scratch/archive" -C "$scratch/bin" --strip-components 1 || fail "$archive is no .tar.gz" "is it a release archive?"
}

build() {
  checkout=$(dirname -- "$0")
  grep -qs '^name = "greenkeep"' "$checkout/Cargo.toml" ||
    fail "there is nothing to install from" "name a release archive, or run the install.sh of a checkout" 2
  command -v cargo >/dev/null || fail "cargo is not installed" "install Rust with rustup, or name a release archive"
  PATH=$PATH:$scratch/bin cargo install --locked --no-track --path "$checkout" --profile "$profile" --root "$scratch"
}

install_program() {
  version=$("$scratch/bin/greenkeep" --version) ||
    fail "the new greenkeep does not run here, so nothing was installed" "take the archive for $(uname -sm)"
  mkdir -p "$prefix/bin"
  # A rename, so that a run in progress keeps the old program.
  cp "$scratch/bin/greenkeep" "$prefix/bin/.greenkeep.new"
  chmod 755 "$prefix/bin/.greenkeep.new"
  mv -f "$prefix/bin/.greenkeep.new" "$prefix/bin/greenkeep"
  ln -sf greenkeep "$prefix/bin/greenkeep-ui"
  extras | while IFS=: read -r arguments file; do
    mkdir -p "$prefix/share/${file%/*}"
    # shellcheck disable=SC2086 # The arguments are several words.
    "$prefix/bin/greenkeep" $arguments >"$prefix/share/$file"
  done
  printf '%s is installed in %s\n' "$version" "$prefix/bin"
  case :$PATH: in
    *:"$prefix/bin":*) ;;
    *) printf '%s\n' "That is not on your PATH. Add this to your shell's profile: export PATH=\"$prefix/bin:\$PATH\"" ;;
  esac
  echo "Next: greenkeep demo, then greenkeep init in a checkout"
}

uninstall() {
  [ -e "$prefix/bin/greenkeep" ] || echo "greenkeep is not installed in $prefix/bin."
  rm -f "$prefix/bin/greenkeep" "$prefix/bin/greenkeep-ui"
  extras | while IFS=: read -r _ file; do rm -f "$prefix/share/$file"; done
  echo "Your settings, state and cache are left as they are."
  echo "If a timer runs greenkeep: systemctl --user disable --now greenkeep.timer, or crontab -e"
}

archive='' expected='' prefix=$HOME/.local profile=release removes=''
while [ $# -gt 0 ]; do
  case $1 in
    --sha256 | --prefix | --profile) [ -n "${2:-}" ] || fail "$1 needs a value" "see install.sh --help" 2 ;;
  esac
  case $1 in
    --sha256) expected=$2 && shift ;;
    --prefix) prefix=${2%/} && shift ;;
    --profile) profile=$2 && shift ;;
    --uninstall) removes=yes ;;
    -h | --help) usage && exit ;;
    -*) fail "there is no option $1" "see install.sh --help" 2 ;;
    *) archive=$1 ;;
  esac
  shift
done

if [ -n "$removes" ]; then
  uninstall
else
  # Not in /tmp, where programs may be barred from running.
  mkdir -p "$prefix"
  scratch=$(mktemp -d "$prefix/.greenkeep-install.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 130' INT TERM
  if [ -n "$archive" ]; then unpack; else build; fi
  install_program
fi
