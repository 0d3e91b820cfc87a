#!/usr/bin/env bash
# Breadth-first search, one round a degree. Rows: source, node, degree, the path.
usage='degn.sh INPUT OUTPUT --from ID... [--degree N | --within N] [--directed]'
# shellcheck source=scripts/bare/lib/driver.sh
source "$(dirname "$0")/lib/driver.sh"

from=() degree='' within='' directed=''
parse_arguments 'from[] degree within directed!' "$@"
((${#from[@]})) || exit_with_usage '--from is required'
[[ -z $degree || -z $within ]] || exit_with_usage '--degree and --within exclude each other'
[[ -z $degree$within ]] || require_count "--${degree:+degree}${within:+within}" "$degree$within"
start_engine

# deg2-map1 decodes as degn-map does, and rejects degn-map's own options where that would ignore them.
decode_input deg2-map1 edges
# A mapper sees one split, so it cannot detect an unknown source.
printf '%s\n' "${from[@]}" >sources
tr '\t' '\n' <edges | awk 'NR == FNR { missing[$0]; next } { delete missing[$0] }
  END { for (id in missing) print "\"" id "\"" }' sources - >unknown
[[ ! -s unknown ]] || exit_with_error 65 "the source $(head -n 1 unknown) is not in the graph"
store_dataset graph edges

: >reached
for ((step = 1; ; step++)); do
  run_round -input graph -output frontier -files 'sources reached' \
    -mapper "degn-map --decoded --from-file sources --reached reached $directed" -reducer degn-red
  print_dataset frontier | tee new-rows >>reached
  [[ -s new-rows && $step != "$degree$within" ]] || break
done

if [[ -n $degree ]]; then
  publish_dataset frontier
else
  store_dataset all-degrees reached
  publish_dataset all-degrees
fi
