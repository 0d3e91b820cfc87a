//! Every job on real Hadoop. `tools/hadoop/targets.mk` says which make target runs which of these modules, and in what.

mod bare_scripts;
mod lost_worker;
mod runner;
mod s3;
mod site;
mod yarn;

use crate::graphs::{self, Edge};
use crate::sandbox::Sandbox;

/// Our own settings would run small jobs inside their master.
const IN_CONTAINERS: &str = "--engine hadoop -D mapreduce.job.ubertask.enable=false";
/// Takes the paths of a large graph: splits, the map-side join, and reducers that fetch their parts.
const AS_IF_LARGE: &str = "-D hoprank.split.above=1 -D hoprank.small.work=1";

/// A graph with a header that puts the target first, here as `g.csv` and on HDFS in `folder` as several blocks.
fn uploaded(folder: &str) -> (Sandbox, Vec<Edge>) {
    let edges = graphs::crawl(8, 1500, 9000);
    let rows: String = edges.iter().map(|(source, target)| format!("{target},{source}\n")).collect();
    let sandbox = Sandbox::with("g.csv", format!("To,From\n{rows}"));
    sandbox.out(&format!("mkdir {folder}; cp g.csv {folder}; hadoop fs -D dfs.blocksize=32768 -put {folder} {folder}"));
    (sandbox, edges)
}

/// Writes `./spy`, to be given as `--hadoop`. It runs `before`, notes the call in `calls`, and is then the real thing.
pub fn spy(sandbox: &Sandbox, before: &str) {
    let body = format!("#!/usr/bin/env bash\n{before}\necho \"$*\" >> \"$HERE/calls\"\nexec hadoop \"$@\"\n");
    sandbox.write("spy", body);
    sandbox.out("chmod +x spy");
}
