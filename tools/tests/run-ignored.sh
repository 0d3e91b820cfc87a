#!/usr/bin/env bash
# Runs the suite's ignored tests whose names contain a FILTER. Unlike `cargo test`, it fails if a filter matches none.
#
# usage: run-ignored.sh FILTER...
set -euo pipefail

for filter in "${@:?expected a filter}"; do
  matches=$(cargo test --quiet --locked --test suite -- --ignored --list "$filter")
  if [[ $matches != *': test'* ]]; then
    echo "no ignored test matches $filter" >&2
    exit 1
  fi
done
exec cargo test --locked --test suite -- --ignored "$@"
