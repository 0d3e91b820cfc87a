#!/usr/bin/env bash
# Friend recommendations in two rounds. Rows: user, candidate, mutual friends.
usage='deg2.sh INPUT OUTPUT [--top K]'
# shellcheck source=scripts/bare/lib/driver.sh
source "$(dirname "$0")/lib/driver.sh"

top=all
parse_arguments 'top' "$@"
start_engine
# An invalid --top fails here, before any round.
deg2-red2 --top="$top" </dev/null

decode_input deg2-map1 edges
store_dataset graph edges

# Tag each friendship deg1friend, and each pair of one user's friends deg2friend.
run_round -input graph -output pairs -mapper 'deg2-map1 --decoded' -reducer deg2-red1

# Count the deg2friend tags of each pair that has no deg1friend tag.
run_round -input pairs -output candidates -mapper cat -reducer "deg2-red2 --top $top"

publish_dataset candidates
