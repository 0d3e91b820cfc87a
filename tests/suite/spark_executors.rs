//! Spark's standalone cluster, whose executors are processes of their own and cannot see the driver's files.

use std::process::{Child, Stdio};

use rustix::process::Signal;

use crate::graphs;
use crate::sandbox::{Sandbox, kill_family, signal};
use crate::spark::{RECORDED, events, processes_with, read_setting, wait_for_line};

const ON_CLUSTER: &str = "--engine spark --master spark://localhost:7077 -D spark.executor.cores=1 \
    -Dspark.{driver,executor}.extraJavaOptions=-XX:TieredStopAtLevel=1";

/// A master, and a worker with room for two executors.
struct Cluster {
    daemons: Child,
    folder: Sandbox,
}

impl Cluster {
    /// An empty file system covers the `hidden` sandbox, as the worker and its executors see it.
    fn start(hidden: &Sandbox) -> Cluster {
        let script = r#"
            export SPARK_DAEMON_JAVA_OPTS=-XX:TieredStopAtLevel=1 SPARK_LOCAL_DIRS=$HERE/.tmp
            mount -t tmpfs none "$HIDDEN"
            start() { "$SPARK_HOME/bin/spark-class" "org.apache.spark.deploy.$1" --host localhost "${@:2}"; }
            start master.Master 2> master.log &
            until grep -qs 'state: ALIVE' master.log; do kill -0 $!; sleep 0.1; done
            start worker.Worker --cores 2 --memory 2g --work-dir "$HERE/work" spark://localhost:7077 2> worker.log"#;
        let folder = Sandbox::with("cluster.sh", script);
        let mut command = folder.command("exec unshare --mount bash -e cluster.sh");
        let daemons = command.env("HIDDEN", hidden.path("")).stdout(Stdio::null()).spawn().unwrap();
        let mut cluster = Cluster { daemons, folder };
        wait_for_line(&mut cluster.daemons, cluster.folder.path("worker.log"), "Successfully registered");
        cluster
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        kill_family(self.daemons.id());
        let _ = self.daemons.wait();
    }
}

#[test]
#[ignore = "needs Spark"]
fn a_killed_executor_speculation_and_spills_change_no_byte_and_no_count() {
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(8, 100_000, 900_000)));
    let cluster = Cluster::start(&sandbox);
    // With next to no memory, sorts spill and the cache is on disk. Every task that is slower than another gets a twin.
    let hard = "-D spark.memory.fraction=0.002 -D spark.shuffle.spill.numElementsForceSpillThreshold=10 \
        -Dspark.speculation{=true,.multiplier=0,.quantile=0.1,.minTaskRuntime=1ms,.interval=5ms} \
        -D spark.speculation.efficiency.enabled=false -D spark.eventLog.logBlockUpdates.enabled=true \
        -D spark.executor.minMemoryOverhead=500m";
    let job = "hoprank pagerank g --blocks 3 --iterations 12";
    let run = format!("mkdir events; exec {job} {ON_CLUSTER} {hard} {RECORDED} -o out --stats stats 2> log");
    let mut launcher = sandbox.command(&run).spawn().unwrap();
    wait_for_line(&mut launcher, sandbox.path("log"), "superstep 2: error");
    signal(processes_with(cluster.daemons.id(), ".CoarseGrainedExecutorBackend")[0], Signal::KILL);
    assert!(launcher.wait().unwrap().success(), "{}", sandbox.read("log"));

    assert!(sandbox.out("cat out/part-*") == sandbox.out(&format!("{job} --stats local")), "the engines differ");
    for figure in ["links_read", "edges", "nodes", "rows"] {
        assert_eq!(sandbox.json("stats")[figure].as_u64().unwrap(), sandbox.json("local")[figure], "{figure}");
    }
    // The minimum overhead, and the stage's 1G.
    assert_eq!(read_setting(&sandbox, "spark.executor.memoryOverhead"), "1524m");
    assert!(!events(&sandbox, "ExecutorRemoved").is_empty());
    assert!(
        events(&sandbox, "TaskEnd").iter().any(|task| task["Task Metrics"]["Disk Bytes Spilled"].as_u64() > Some(0))
    );
    let blocks = events(&sandbox, "BlockUpdated");
    let mut cached = blocks.iter().map(|block| &block["Block Updated Info"]);
    assert!(cached.any(|block| block["Block ID"].as_str().unwrap().starts_with("rdd_") && block["Disk Size"] != 0));

    // These jobs merge other folders, and read some in any order.
    for job in ["recommend g --top 2", "degrees g --from 0 --within 3 --paths"] {
        let job = format!("hoprank {job}");
        assert!(sandbox.out(&format!("{job} --blocks 2 {ON_CLUSTER}")) == sandbox.out(&job), "{job}");
    }
}
