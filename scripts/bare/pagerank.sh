#!/usr/bin/env bash
# PageRank, one round a power iteration. Rows: node, rank, out-degree.
usage='pagerank.sh INPUT OUTPUT [--damping C] [--tolerance T | --iterations N]'
# shellcheck source=scripts/bare/lib/driver.sh
source "$(dirname "$0")/lib/driver.sh"

damping=0.85 tolerance='' iterations=''
parse_arguments 'damping tolerance iterations' "$@"
start_engine

# check_convergence COMPLETED_ITERATIONS: validates the options and the new ranks, and prints `continue` or `stop`.
check_convergence() {
  pr-red --ranks previous-ranks --check ranks --completed "$1" --damping="$damping" \
    ${tolerance:+"--tolerance=$tolerance"} ${iterations:+"--iterations=$iterations"}
}
decision=$(check_convergence 0)

decode_input pr-init edges
# A repeated edge counts once, and no mapper can see the repeats in another split.
sort -u -o edges edges
store_dataset graph edges
pr-init --decoded <edges >ranks

for ((iteration = 1; ; iteration++)); do
  run_round -input graph -output next-ranks -files ranks \
    -mapper 'pr-map --decoded --ranks ranks' -combiner pr-combine -reducer "pr-red --ranks ranks --damping $damping"
  mv ranks previous-ranks
  print_dataset next-ranks >ranks
  decision=$(check_convergence "$iteration")
  [[ $decision == continue ]] || break
done

publish_dataset next-ranks
