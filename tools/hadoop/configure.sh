# shellcheck shell=bash disable=SC2154
# The test cluster's configuration, for cluster.sh.

# settings FILE KEY=VALUE...
settings() {
  local pair
  {
    echo '<configuration>'
    for pair in "${@:2}"; do
      echo "  <property><name>${pair%%=*}</name><value>${pair#*=}</value></property>"
    done
    echo '</configuration>'
  } >"$HADOOP_CONF_DIR/$1.xml"
}

# A lost worker is noticed in seconds, where the stock settings take ten minutes.
configure() {
  mkdir -p "$HADOOP_CONF_DIR" "$state/logs"
  settings core-site fs.defaultFS=hdfs://localhost:9000 "hadoop.tmp.dir=$state/data" \
    ipc.client.connect.retry.interval=300 ${HOPRANK_S3:+"${s3_settings[@]}"}
  settings hdfs-site dfs.replication=$((workers > 1 ? 2 : 1)) dfs.namenode.fs-limits.min-block-size=512 \
    dfs.{heartbeat.interval=1,namenode.heartbeat.recheck-interval=5000} \
    dfs.client.block.write.replace-datanode-on-failure.policy=NEVER
  # Before 3.3.6, a master does not start on Java 17 unless the site opens that module.
  settings mapred-site mapreduce.framework.name=yarn "mapreduce.application.classpath=$home/lib/*" \
    yarn.app.mapreduce.am.env=JDK_JAVA_OPTIONS=--add-opens=java.base/java.lang=ALL-UNNAMED \
    mapreduce.reduce.shuffle.{fetch.retry.enabled=false,retry-delay.max.ms=1000,connect.timeout=5000}
  # With `enforced` off, the node manager checks memory itself rather than count on control groups.
  settings yarn-site "yarn.application.classpath=$HADOOP_CONF_DIR,$home/lib/*" \
    yarn.nm.liveness-monitor.expiry-interval-ms=30000 \
    yarn.client.nodemanager-connect.{max-wait-ms=3000,retry-interval-ms=1000} \
    yarn.resourcemanager.{hostname=localhost,nodemanagers.heartbeat-interval-ms=100} \
    yarn.nodemanager.{hostname=localhost,aux-services=mapreduce_shuffle,disk-health-checker.enable=false} \
    yarn.nodemanager.resource.{memory-mb=$((workers > 1 ? 6144 : 12288)),memory.enforced=false}
  settings capacity-scheduler \
    yarn.scheduler.capacity.{root.queues=default,root.default.capacity=100,maximum-am-resource-percent=1}
}
