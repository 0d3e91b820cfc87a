#!/bin/sh
# shellcheck shell=bash
# PageRank.
#
# usage: pagerank.sh INPUT OUTPUT [OPTION...]     with the options of `hoprank pagerank`
test -n "${HOPRANK_PLANNED:-}" || exec sh "$(dirname "$0")/lib/launch.sh" pagerank "$@"
# shellcheck source=scripts/lib/chain.sh
source "${0%/*}/lib/chain.sh"

solve_or_split

supersteps pr-send:graph+previous pr-gather:previous

# run NAME KIND MAPPER:READS REDUCER[:READS] [REDUCERS]
# Where very many ranks are equal, the result is cut by a sample of the final ones.
if wants ties; then
  doing 'sampling the equal ranks'
  run ties plain pr-sample:graph+previous pass:previous
fi
doing 'ordering and writing the result'
run result result pr-order:graph+previous pr-merge
