#!/bin/sh
# shellcheck shell=bash
# N-degree connections.
#
# usage: degn.sh INPUT OUTPUT [OPTION...]     with the options of `hoprank degrees`
test -n "${HOPRANK_PLANNED:-}" || exec sh "$(dirname "$0")/lib/launch.sh" degrees "$@"
# shellcheck source=scripts/lib/chain.sh
source "${0%/*}/lib/chain.sh"

solve_or_split

# run NAME KIND MAPPER:READS REDUCER[:READS] [REDUCERS]
doing 'linking the blocks'
run link graph degn-link:graph pass
supersteps degn-send:graph+previous degn-gather:previous
ask='degn-ask-names:found'
if wants merge; then
  doing 'ordering the rows by source'
  run merge plain degn-runs:found degn-merge
  ask='ask-names:previous'
fi
doing 'looking up the IDs'
run lookup plain "$ask" pass
doing 'writing the result'
run result result names:graph+previous print
