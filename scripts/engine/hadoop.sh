# shellcheck shell=bash disable=SC2154
# The Hadoop engine: one streaming job a round, with one reducer, and so one part file, for each block.

# Counters are read from the client's log.
export HADOOP_ROOT_LOGGER=INFO,console
readonly formats=org.apache.hadoop.mapred

# round NAME KIND OUTPUT MAPPER REDUCER REDUCERS, with the stored folders in `map_reads` and `reduce_reads`
round() {
  local name=$1 kind=$2 output=$3 mapper="map $4" reducer="reduce $5" reducers=$6 shipped=() options=()
  # The first 8 bytes of a key name its block, and are chosen to hash to that block's reducer.
  local settings=(-D 'mapreduce.partition.keypartitioner.options=-k1.1,1.8')
  if [[ $kind != whole && $kind != result || -n $suffix ]] || ((!result_is_stored)); then
    settings+=(-D mapreduce.output.fileoutputformat.compress=false)
  fi
  if [[ $kind == whole ]]; then
    # One block means nothing to shuffle: a lone mapper reads all the files, and writes the result.
    mapper=$reducer reducers=0 options=(-input "$whole_ticket")
  else
    feed_mappers ${map_reads[@]+"${map_reads[@]}"}
    feed_reducers ${reduce_reads[@]+"${reduce_reads[@]}"}
    options+=(-partitioner "$formats.lib.KeyFieldBasedPartitioner" -reducer "./hoprank-stage $reducer")
  fi
  # Such parts are written by the tasks themselves, and Hadoop's would lie empty beside them.
  [[ -z $suffix ]] || options+=(-lazyOutput)
  ship ${shipped[@]+"${shipped[@]}"}

  if ((may_be_uber && reducers <= 1)); then
    submit "$name.uber" true "${uber_settings[@]}"
    # `watch` asks for this if a task failed. In containers it is retried, and Hadoop tells why it fails.
    [[ -e retry ]] || return 0
    rm retry
    env "${client_variables[@]}" "$hadoop" fs ${given_settings[@]+"${given_settings[@]}"} \
      -rm -r -f -skipTrash "$output" >/dev/null 2>&1
  fi
  submit "$name" false
}

# While the work is small, starting a JVM takes longer than any block does, or than copying all of them to a node.
work_is_small() {
  ((stored_bytes <= small_work_bytes))
}

# feed_mappers [FOLDER...]: with no folder, they read the user's files.
feed_mappers() {
  local path tables=''
  if (($# == 0)); then
    for path in "${inputs[@]}"; do
      options+=(-input "$path")
    done
  elif work_is_small; then
    # One mapper reads all the blocks by itself.
    ((!any_order)) || mapper+=' --any-order'
    mapper+=$(printf ' %s' "${@##*/}") shipped+=("$@")
    options+=(-input "$whole_ticket")
  elif (($# > 1 && !any_order)); then
    # The map-side join: mapper i gets part i of all folders, merged by key, where the data lies.
    for path; do
      tables+=",tbl($formats.KeyValueTextInputFormat,\"$path/part-*\")"
    done
    settings+=(-D "mapreduce.join.expr=override(${tables#,})")
    options+=(-inputformat "$formats.join.CompositeInputFormat" -input "$1")
  else
    # A mapper needs its part whole.
    settings+=(-D mapreduce.input.fileinputformat.split.minsize=9223372036854775807)
    for path; do
      options+=(-input "$path")
    done
  fi
}

# feed_reducers [FOLDER...]: each finds its own part of these.
feed_reducers() {
  (($#)) || return 0
  reducer+=$(printf ' %s' "${@##*/}")
  if work_is_small; then shipped+=("$@"); fi
}

# ship [FOLDER...]: has YARN put them in every task's own folder.
ship() {
  local path files=''
  for path; do
    [[ $files == *"#${path##*/},"* ]] || files+="$path#${path##*/},"
  done
  if ((ships_work && $#)); then settings+=(-D "mapreduce.job.cache.files=${files%,}$cached_files"); fi
}

# submit FOLDER IS_UBER [OPTION...]: runs the job that `round` has described.
submit() {
  local command
  printf -v command '%q ' env "${client_variables[@]}" "$hadoop" jar "$streaming_jar" "${our_settings[@]}" "${@:3}" \
    ${given_settings[@]+"${given_settings[@]}"} "${fixed_settings[@]}" "${settings[@]}" \
    -D "mapreduce.job.name=$job_name: $name" -D "mapreduce.job.reduces=$reducers" \
    -D "mapreduce.job.ubertask.enable=$2" -files "../$stage_file,../plan.json" -output "$output" \
    -cmdenv "GLIBC_TUNABLES=$GLIBC_TUNABLES" -mapper "./hoprank-stage $mapper" "${options[@]}"
  # The local runner links the shipped files into the current folder, so each job gets a fresh one. How the job ended
  # is for `watch` to say.
  execute "(mkdir $1 && cd $1 && $command|| :) 2>&1 | hoprank-stage watch"
}
