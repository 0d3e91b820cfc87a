#!/bin/sh
# shellcheck shell=bash
# Friend recommendations.
#
# usage: deg2.sh INPUT OUTPUT [OPTION...]     with the options of `hoprank recommend`
test -n "${HOPRANK_PLANNED:-}" || exec sh "$(dirname "$0")/lib/launch.sh" recommend "$@"
# shellcheck source=scripts/lib/chain.sh
source "${0%/*}/lib/chain.sh"

count_rounds() {
  rounds=2
  ! wants walk || rounds=$((rounds + 2))
  ! wants merge || rounds=$((rounds + 1))
  ! wants result || rounds=$((rounds + 2))
}

solve_or_split

# run NAME KIND MAPPER:READS REDUCER[:READS] [REDUCERS]
doing 'linking the blocks'
run link graph deg2-link:graph pass
doing 'searching the friends of friends'
run scores plain deg2-lists:graph deg2-score:graph
if wants walk; then
  doing "asking for the nearest accounts' friends"
  run nearest plain deg2-ask-lists:previous pass:previous
  doing 'taking the third step of the walk'
  run walk plain deg2-nearest-lists:graph+previous deg2-walk:graph+previous
fi
# `hoprank evaluate` needs only counters, so it has no rows to name.
wants result || exit 0
# Where a block could not hold its users' best so far, each tile left its own.
if wants merge; then
  doing "merging each user's suggestions"
  run merge plain deg2-regroup:previous deg2-merge
fi
doing 'looking up the IDs'
run lookup plain ask-names:previous pass
doing 'writing the result'
run result result names:graph+previous print
