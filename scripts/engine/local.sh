# shellcheck shell=bash disable=SC2154
# The local engine: map | sort | reduce. A round's output is one part file with all its blocks in order.

# round NAME KIND OUTPUT MAPPER REDUCER REDUCERS, with the stored folders in `map_reads` and `reduce_reads`
round() {
  local output=$3 mapper=$4 reducer=$5 order=() map reduce command error
  if [[ $2 == whole ]]; then
    # One block means nothing to shuffle.
    execute "hoprank-stage reduce $reducer" >&4 || fail "$reducer" "$?"
    return
  fi
  # Merging many files at once saves `sort` a pass, where it has the option and may open that many.
  if [[ -z ${wide_merge+set} ]]; then
    wide_merge=' --batch-size=128'
    sort --batch-size=128 </dev/null 2>/dev/null || wide_merge=''
  fi
  ((!any_order)) || order=(--any-order)
  printf -v map ' %q' hoprank-stage map "$mapper" ${order[@]+"${order[@]}"} ${map_reads[@]+"${map_reads[@]##*/}"}
  printf -v reduce ' %q' hoprank-stage reduce "$reducer" ${reduce_reads[@]+"${reduce_reads[@]##*/}"}
  printf -v command '%s | sort -S %s%s -T %q |%s >%q' \
    "$map" "$sort_memory" "$wide_merge" "$output" "$reduce" "$output/part-00000$suffix"
  if ((dry_run)); then
    execute "mkdir $(printf %q "$output") &&$command"
  else
    error=$({ mkdir "$output" && : >"$output/part-00000$suffix"; } 2>&1) ||
      give_up "$io_failure" "creating $output: ${error##*: }"
    execute "$command || fail '$mapper | sort | $reducer' \"\${PIPESTATUS[@]}\""
  fi
}

# fail PIPELINE STATUS...: a process that was killed could not record that, and `sort` does not know how to.
fail() {
  local statuses=("${@:2}") status
  # The round's incomplete output may be what has filled the disk.
  rm -rf "$output"
  for status in "${statuses[@]}"; do
    case $status in
      134 | 137) give_up "$out_of_memory" "a process of \`$1\` was killed by signal $((status - 128)), most likely for lack of memory" ;;
      141) ;;
      *) ((status <= 128)) || give_up "$io_failure" "a process of \`$1\` was killed by signal $((status - 128))" ;;
    esac
  done
  case ${statuses[*]: -2:1} in
    1 | 2) [[ $1 != *sort* ]] || give_up "$io_failure" "\`sort\` failed, for the reason that it gave above" ;;
  esac
  # Alone, a closed pipe is the reader of the result leaving early.
  [[ ${statuses[*]} != 141 ]] || exit 141
  exit 1
}
