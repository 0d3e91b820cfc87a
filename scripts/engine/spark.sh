# shellcheck shell=bash disable=SC2154
# The Spark engine: one application for the whole run. Its driver is started once, and is sent each round as a request.

driver_is_started=0

# Requests go to descriptor 5, and each is answered by a line on 6.
start_driver() {
  local command
  printf -v command '%q ' "LC_ALL=$java_locale" "${spark_submit[@]}"
  export HOPRANK_SPARK_PIPES=driver
  # This takes the place of the trap in lib/chain.sh, whose job is still the last that we have started.
  # shellcheck disable=SC2064
  trap "stop_driver $! 2>/dev/null" EXIT
  execute 'mkfifo driver.requests driver.answers'
  execute "env $command<driver.requests 2>&1 4>&- | hoprank-stage watch >driver.answers 4>&- &"
  execute 'exec 5>driver.requests 6<driver.answers'
  ((dry_run)) || echo 'reporter:status:starting Spark'
}

# stop_driver OTHER_JOB: the driver ends with its requests. The run's folders stay until it has.
stop_driver() {
  exec 5>&-
  kill -KILL "$1" || :
  wait
}

# ask WORD...: if no answer comes, `hoprank-stage watch` has recorded why.
ask() {
  local words
  printf -v words '%q ' "$@"
  execute "printf '%s\\0' $words'' >&5 && read -r _ <&6" || exit "$io_failure"
}

# round NAME KIND OUTPUT MAPPER REDUCER REDUCERS: see lib/chain.sh.
round() {
  local folder words=("name=$1" "output=$3" "map=$4" "reduce=$5" "reducers=$6" "blocks=$blocks" "any_order=$any_order")
  words+=("suffix=$suffix")
  for folder in ${map_reads[@]+"${map_reads[@]}"}; do words+=("map_read=$folder"); done
  for folder in ${reduce_reads[@]+"${reduce_reads[@]}"}; do words+=("reduce_read=$folder"); done
  # These are read again and again, so they are worth caching.
  for folder in ${graph[@]+"${graph[@]}"}; do words+=("graph=$folder"); done
  ((driver_is_started)) || start_driver
  driver_is_started=1
  ask round "${words[@]}"
}
