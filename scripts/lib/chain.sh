# shellcheck shell=bash disable=SC2154
# What the job scripts are written in. They run in a folder that the launcher has prepared, with the plan in plan.json
# and, as shell variables, in state.sh. The coordinator rewrites both after each round.
#
# hoprank scripts, format 3
set -euo pipefail
# Only the result goes to the launcher's standard output, which is now descriptor 4.
exec 4>&1 >&2
# shellcheck source=/dev/null
source ./state.sh
# shellcheck source=/dev/null
source "${BASH_SOURCE[0]%/*}/../engine/$engine.sh"

# The launcher holds the other end of our stdin. If it is killed outright, the run's process group ends with it.
exec 3<&0 </dev/null
{ read -r _ <&3 || kill -TERM 0; } >/dev/null 2>&1 &
trap '{ kill -KILL $! && wait $! || :; } 2>/dev/null' EXIT

description=''

# give_up CAUSE MESSAGE: ends the run with this failure, whatever a stage has recorded as its consequence.
# shellcheck disable=SC2034
readonly out_of_memory=71 io_failure=74
give_up() {
  # The file is in the work directory, whose disk may be full.
  echo "$1 $2" 2>/dev/null >"$HOPRANK_FAILURE_FILE" || echo "reporter:failure:$1 $2"
  exit "$1"
}

# execute COMMAND: runs a pipeline whose words are already quoted, or under --dry-run prints it.
execute() {
  if ((dry_run)); then
    printf '%s\n' "$1" >&4
  else
    eval "$1"
  fi
}

# run NAME KIND MAPPER:READS REDUCER[:READS] [REDUCERS]: one round and its checkpoint, unless an earlier run has
# finished it.
#
# NAME is a word that no other round has. KIND tells the coordinator what the round is for: see
# `hoprank-stage coordinate --help`. READS is `input` for the user's files, or some of these, joined by `+`:
#   graph      the stored graph
#   previous   the last round's output, unless that is part of the graph
#   found      the output of every superstep that found rows, in any order
# Each task gets its own block's records from all of them, merged by key.
run() {
  [[ $finished != *" $1 "* ]] || return 0
  local folders map_reads reduce_reads any_order=0 suffix=''
  # shellcheck disable=SC2034 # What follows part-00000 in the names of the round's parts.
  [[ $2 != whole && $2 != result ]] || suffix=$result_suffix
  folders_of "$3"
  map_reads=(${folders[@]+"${folders[@]}"})
  folders_of "$4"
  reduce_reads=(${folders[@]+"${folders[@]}"})
  announce "$2"
  round "$1" "$2" "$work/$1.$run" "${3%%:*}" "${4%%:*}" "${5:-$blocks}"
  hoprank-stage coordinate ${map_reads[@]+"${map_reads[@]/#/--map=}"} \
    ${reduce_reads[@]+"${reduce_reads[@]/#/--reduce=}"} -- "$1" "$2"
  # shellcheck source=/dev/null
  source ./state.sh
}

# doing TEXT: what the next round does, for the progress line.
doing() {
  description=$1
}

# Sets `rounds` to how many follow the two that store the graph. A script redefines it if it can know.
count_rounds() {
  rounds=''
}

# announce KIND
announce() {
  local rounds place="round $((finished_count + 1))"
  count_rounds
  [[ -z $rounds ]] || place+=" of $((2 * (overflows + 1) + rounds))"
  [[ $1 == whole ]] && echo 'reporter:phase:' || echo "reporter:phase:$place${description:+, $description}"
  description=''
}

# wants NAME: whether the job's options, or what its rounds have found, call for this round.
wants() {
  [[ $optional_rounds == *" $1 "* ]]
}

# folders_of STAGE[:READS]: sets `folders`, each once.
folders_of() {
  folders=()
  [[ $1 != *:*graph* ]] || folders+=("${graph[@]}")
  if [[ $1 == *:*found* ]]; then
    # With no rows anywhere, the last superstep stands in.
    folders+=("${found[@]:-$previous}")
    # shellcheck disable=SC2034
    any_order=1
  fi
  [[ $1 != *:*previous* || " ${graph[*]} " == *" $previous "* ]] || folders+=("$previous")
}

# Ends the script if the graph can be solved in one block. Otherwise stores it as sub-graphs.
solve_or_split() {
  if ((one_block)); then
    run whole whole route:input solve 1
    ((one_block)) && exit
  fi
  # If a block turns out too large, the coordinator keeps none of them.
  while [[ -z ${graph[*]:-} ]]; do
    local try=-$((overflows + 1))
    doing 'sampling the input'
    run "survey${try%-1}" survey sample:input merge-samples 1
    doing 'cutting the graph into blocks'
    run "graph${try%-1}" graph route:input assemble
  done
}

# supersteps MAPPER:READS REDUCER[:READS]: repeats a round until the coordinator is satisfied.
supersteps() {
  while ((!settled)); do
    doing "superstep $((supersteps + 1))"
    run "step-$((supersteps + 1))" superstep "$1" "$2"
    if ((dry_run)); then
      echo "# ... and so on, until the coordinator stops" >&4
      break
    fi
  done
}
