# shellcheck shell=bash disable=SC2154
# Runs a stage in a Hadoop task. YARN shows the client no task's stderr, so a failed stage's is saved for the driver.
#
# usage: bash task.sh STAGE [ARGUMENT...]
set -o pipefail

{ PATH=.:$PATH "$@" 2>&1 >&3 | tee "stderr.$$" >&2; } 3>&1
status=$?
# The local runner has no job.xml, and passes stderr on by itself.
if ((status != 0)) && [[ -f job.xml ]]; then
  # The container's limit on virtual memory also covers this JVM.
  grep -v '^reporter:' "stderr.$$" | tail -n 20 |
    "$JAVA_HOME/bin/java" -Xmx96m -XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=32m \
      org.apache.hadoop.fs.FsShell -conf job.xml -put - "$hoprank_error_directory/$mapreduce_task_attempt_id.$$" >&2
fi
exit "$status"
