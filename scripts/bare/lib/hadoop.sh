# shellcheck shell=bash disable=SC2034,SC2154
# The bare scripts' Hadoop engine. A round is one streaming job, and OUTPUT is a new directory of part files.

# The job's ID is read from the client's log.
export HADOOP_ROOT_LOGGER=INFO,console
datasets='' link_directory=''

# -D overrides these. The small heap leaves the rest of the container to the stage.
default_settings=(
  -Dmapreduce.{map,reduce}.{memory.mb=2048,java.opts=-Xmx400m} -Dmapreduce.task.io.sort.mb=100
  -Dmapreduce.client.{progressmonitor,completion}.pollinterval=250
)
# -D does not override these: other values lose records, or write parts that `print_dataset` cannot read.
fixed_settings=(
  -Dmapreduce.{map,reduce}.failures.maxpercent=0 -Dstream.non.zero.exit.is.failure=true
  -Dmapreduce.input.linerecordreader.line.maxlength=2147483647 -Dmapreduce.output.fileoutputformat.compress=false
)

# On the local runner, a relative path is relative to the caller's directory.
run_fs() {
  (cd "$caller_directory" && "$hadoop" fs "${settings[@]}" "$@")
}

find_hadoop() {
  local name home
  for name in HADOOP_HOME HADOOP_CONF_DIR HADOOP_STREAMING_JAR JAVA_HOME; do
    [[ -z ${!name} ]] || export "$name=$(resolve_path "${!name}")"
  done
  hadoop=$(PATH=${HADOOP_HOME:+$HADOOP_HOME/bin:}$PATH command -v hadoop) ||
    exit_with_error 2 "found no \`hadoop\` in \$HADOOP_HOME/bin or on PATH"
  home=$(dirname "$(readlink -f "$hadoop")")/..
  for streaming_jar in "$HADOOP_STREAMING_JAR" \
    {"$home",/usr/lib/hadoop}/{share/hadoop/tools/lib,lib,.,../hadoop-mapreduce}/hadoop-streaming*.jar; do
    [[ ! -f $streaming_jar ]] || return 0
    [[ -z $HADOOP_STREAMING_JAR ]] || exit_with_error 2 "HADOOP_STREAMING_JAR=$HADOOP_STREAMING_JAR is not a file"
  done
  exit_with_error 2 "found no hadoop-streaming*.jar under $home; set HADOOP_STREAMING_JAR"
}

require_absent_output() {
  [[ $output_path == - ]] || ! run_fs -test -e "$output_path" || exit_with_error 2 "the output $output_path exists"
}

open_engine() {
  find_hadoop
  [[ $output_path != *[\[\],*?\{\}\\]* ]] ||
    exit_with_usage "Hadoop would read the output $output_path as a list or a wildcard; avoid , * ? [ ] { } and \\"
  require_absent_output
  # -files rejects a path with a space, as TMPDIR or PATH may have, so it is given symbolic links.
  link_directory=$(mktemp -d /tmp/hoprank-links.XXXXXXXXXX)
  local_input=$temp_directory/input
  if [[ $input_path != - ]]; then
    # The several matches of a wildcard need a directory.
    [[ $input_path != *[\[*?\{]* ]] || mkdir "$local_input"
    run_fs -get "$input_path" "${local_input// /%20}" || exit_with_error 74 "cannot fetch the input $input_path"
  fi
  # Beside OUTPUT, so that the result is published by a rename.
  datasets=$(dirname "$output_path")/_${temp_directory##*/}
  run_fs -mkdir -p "$datasets/errors"
  # Jobs are submitted from another directory.
  [[ ! -d $(resolve_path "$datasets") ]] || datasets=$(resolve_path "$datasets")
}

close_engine() {
  local job_id
  # A job outlives its client. The client logs the ID before it submits the job.
  job_id=$(sed -n 's/.*Submitting tokens for job: \(job_[0-9_]*\)$/\1/p' job/client.log 2>/dev/null)
  if [[ -n $job_id ]] && ! grep -Eq "Job $job_id (completed|failed)" job/client.log; then
    "$hadoop" job "${settings[@]}" -Dipc.client.connect.max.retries=2 -Dyarn.resourcemanager.connect.max-wait.ms=10000 \
      -kill "$job_id" >/dev/null 2>&1 || echo "${0##*/}: could not kill $job_id" >&2
  fi
  [[ -z $link_directory ]] || rm -rf "$link_directory"
  [[ -z $datasets ]] || run_fs -rm -r -f -skipTrash "$datasets" >/dev/null
}

store_dataset() {
  run_fs -put - "$datasets/$1/part-00000" <"$2"
}

print_dataset() {
  run_fs -cat "$datasets/$1/part-*"
}

run_job() {
  local name shipped
  rm -f "$link_directory"/*
  ln -s "$library_directory/task.sh" "$link_directory"
  for name in $files; do ln -s "$temp_directory/$name" "$link_directory"; done
  for name in "${mapper%% *}" "${combiner%% *}" "${reducer%% *}"; do
    # Every node has its own `cat` and `awk`.
    [[ $name =~ ^(cat|awk)?$ ]] || ln -sf "$(command -v "$name" || echo "$name")" "$link_directory"
  done
  printf -v shipped '%s,' "$link_directory"/*
  if [[ -e ../$output.exists ]]; then run_fs -rm -r -skipTrash "$datasets/$output" >/dev/null; fi
  : >"../$output.exists"

  "$hadoop" jar "$streaming_jar" "${default_settings[@]}" -D "mapreduce.job.name=${0##*/}: $output" \
    -D "mapreduce.job.maps=$reducers" "${settings[@]}" "${fixed_settings[@]}" \
    -D "hoprank.error.directory=$datasets/errors" -files "${shipped%,}" \
    -input "$datasets/$input" -output "$datasets/$output" -numReduceTasks "$reducers" \
    -mapper "bash task.sh $mapper" ${combiner:+-combiner "bash task.sh $combiner"} -reducer "bash task.sh $reducer" \
    >client.log 2>&1 && return
  print_job_errors >&2
  return 74
}

# The client's log without its progress, counters and stack frames, and then what failed tasks wrote to stderr.
print_job_errors() {
  {
    grep -E 'failed with state' client.log
    grep -Ev ' INFO |^[[:space:]]|^$' client.log
  } | awk '!seen[$0]++' || :
  run_fs -cat "$datasets/errors/*" 2>/dev/null | awk '!seen[$0]++' || :
}

move_to_output() {
  run_fs -touchz "$datasets/$1/_SUCCESS"
  # A rename onto a directory that has appeared since the start would move the result into it.
  require_absent_output
  run_fs -mv "$datasets/$1" "$output_path"
}
