//! On a cluster that loses one of its three workers.

use std::fs;
use std::path::PathBuf;

use super::{AS_IF_LARGE, IN_CONTAINERS, uploaded};
use crate::resume::finished_rounds;
use crate::sandbox::{repository, wait_for};

#[test]
#[ignore = "needs Hadoop"]
fn a_worker_dies_with_its_blocks_and_containers_and_the_bytes_are_the_same() {
    let (sandbox, _) = uploaded("lost");
    let job = "hoprank pagerank lost/g.csv --blocks 3 --tolerance 0.5";
    let run = format!("HOPRANK_HADOOP_LOG=log {job} {IN_CONTAINERS} {AS_IF_LARGE} > ranks 2> progress");
    let mut driver = sandbox.command(&run).spawn().unwrap();

    // The first superstep's job is next, and reads a graph that lies on the workers' disks.
    let log = || fs::read_to_string(sandbox.path("log")).unwrap_or_default();
    let has_graph = |text: &String| finished_rounds(text).contains(&"cutting the graph into blocks");
    wait_for(|| fs::read_to_string(sandbox.path("progress")).ok().filter(has_graph));
    let earlier = log().len();
    let submitted =
        |log: String| Some(log[earlier..].split_once("Submitted application ")?.1.split_once('\n')?.0.to_owned());
    let application = wait_for(|| submitted(log()));
    let logs = PathBuf::from(std::env::var("HADOOP_CONF_DIR").unwrap()).join("../logs");
    let runs_a_task = |worker: &u32| {
        let containers = logs.join(format!("containers-{worker}/{application}")).read_dir();
        containers
            .into_iter()
            .flatten()
            .flatten()
            .any(|container| !container.path().to_string_lossy().ends_with("_000001"))
    };
    let worker = wait_for(|| (1..=3).find(runs_a_task));
    sandbox.out(&format!("'{}' kill-worker {worker}", repository().join("tools/hadoop/cluster.sh").display()));

    assert!(driver.wait().unwrap().success(), "{}", sandbox.read("progress"));
    assert!(sandbox.read("ranks") == sandbox.out(job));
    for (master, words) in [("ResourceManager.log", "from RUNNING to LOST"), ("NameNode.log", "lost heartbeat from")] {
        wait_for(|| fs::read_to_string(logs.join(master)).ok().filter(|log| log.contains(words)));
    }
}
