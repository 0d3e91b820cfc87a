#!/usr/bin/env bash
# Installs the tarball and the wheel in a new folder, and checks that they hold the same static executables, which run
# with neither the checkout nor Rust.
#
# usage: check.sh TARBALL WHEEL EXECUTABLE...
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
mkdir "$folder/tarball"
tar -xzf "$1" --strip-components 1 -C "$folder/tarball"
python3 -m venv "$folder/wheel"
"$folder/wheel/bin/pip" install --quiet --no-index "$2"
cd "$folder"

for executable in "${@:3}"; do
  cmp {tarball,wheel}/bin/"$executable"
  headers=$(readelf --program-headers --dynamic "tarball/bin/$executable")
  if grep -E 'INTERP|NEEDED' <<<"$headers"; then
    echo "$executable is not static" >&2
    exit 1
  fi
  "tarball/bin/$executable" --version
  [[ $executable == hoprank-stage ]] || grep -q '^\.TH' "tarball/share/man/man1/$executable.1"
done

for install in tarball wheel; do
  printf 'a,m\nm,b\n' | PATH=$folder/$install/bin:/usr/bin:/bin hoprank recommend - --blocks 2 --quiet |
    diff - <(printf 'a\tb\t1\nb\ta\t1\n')
done

# The tarball's scripts find its stages, which are not on PATH.
printf 'a,m\nm,b\n' | PATH=/usr/bin:/bin tarball/scripts/bare/deg2.sh - - | diff - <(printf 'a\tb\t1\nb\ta\t1\n')
