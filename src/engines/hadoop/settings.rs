//! The `-D` options of a run's jobs, from the plan and the site's configuration.

use itertools::Itertools;

use super::site::Site;
use super::{container, java_options, staging};
use crate::engines::cluster_fs::paths;
use crate::rounds::plan::Plan;
use crate::rounds::shell::{assign, assign_array};

const JOB_NAME: &str = "mapreduce.job.name=";
const UBER: &str = "mapreduce.job.ubertask.enable";
const SORT_BUFFER: &str = "mapreduce.task.io.sort.mb";
const MERGE_WIDTH: &str = "mapreduce.task.io.sort.factor";

/// With any other value, a job could lose records or pair the wrong ones. So these win even over the user's.
const FIXED: [&str; 7] = [
    // More threads list files in any order, and the map-side join pairs parts by their place in the list.
    "mapreduce.input.fileinputformat.list-status.num-threads=1",
    "mapreduce.input.linerecordreader.line.maxlength=2147483647",
    "mapreduce.map.failures.maxpercent=0",
    "mapreduce.reduce.failures.maxpercent=0",
    "stream.non.zero.exit.is.failure=true",
    "mapreduce.fileoutputcommitter.marksuccessfuljobs=true",
    // Every setting becomes an environment variable, and Linux starts no process that has one above 128 KiB.
    "stream.jobconf.truncate.limit=20000",
];

/// Larger runs leave the cluster in peace.
const MOST_EAGER_BLOCKS: u32 = 64;

/// For a JVM that only moves bytes, and whose address space clusters cap too. Naming the serial collector would stop a
/// JVM for which the site names another; as a "client machine" it takes that one only by default. The optimizing compiler
/// does not pay off in one that `is_brief`.
pub fn lean_jvm(is_brief: bool) -> String {
    format!(
        "-XX:+IgnoreUnrecognizedVMOptions -XX:+NeverActAsServerClassMachine -XX:TieredStopAtLevel={} \
         -XX:CompressedClassSpaceSize=128m -XX:ReservedCodeCacheSize=64m",
        if is_brief { 1 } else { 4 }
    )
}

fn options(settings: impl IntoIterator<Item = impl ToString>) -> impl Iterator<Item = String> {
    settings.into_iter().flat_map(|setting| ["-D".into(), setting.to_string()])
}

/// The script's variables that hold settings. Those `given` by the user win over ours.
pub fn variables(plan: &Plan, site: &Site, given: &[String]) -> String {
    let value_given = |key: &str| given.iter().rev().find_map(|setting| setting.strip_prefix(key)?.strip_prefix('='));
    let stage = plan.memory.0.div_ceil(1 << 20);
    // The site's sort buffer suits the site's heap, not ours. The user's is meant for this run, so the heap follows it.
    let usual_heap = container::heap(stage);
    let sort_buffer = value_given(SORT_BUFFER).and_then(|size| size.parse().ok()).unwrap_or(usual_heap / 4);
    let heap = usual_heap.max(2 * sort_buffer);
    let (megabytes, cores) = (container::total(stage, heap), plan.threads);
    let is_small = staging::is_small(&plan.inputs);
    // The site's own options may say where Kerberos is, or open a module. Only its tuning is replaced.
    let java = |key: &str| {
        let kept =
            java_options::remove_tuning(site.get(key).or(site.get("mapred.child.java.opts")).unwrap_or_default());
        format!("{key}={}", format!("{kept} -Xmx{heap}m {}", lean_jvm(is_small)).trim())
    };

    let mut ours = vec![format!("{SORT_BUFFER}={sort_buffer}"), file_systems(plan, site)];
    // A mapper with a large share spills dozens of times, and should merge them in one pass.
    ours.push(format!("{MERGE_WIDTH}={}", site.number(MERGE_WIDTH).unwrap_or(0).max(64)));
    for task in ["map", "reduce"] {
        ours.push(format!("mapreduce.{task}.memory.mb={megabytes}"));
        ours.push(java(&format!("mapreduce.{task}.java.opts")));
        ours.push(format!("mapreduce.{task}.cpu.vcores={cores}"));
    }
    let master_java = "yarn.app.mapreduce.am.command-opts";
    if plan.estimated_blocks <= MOST_EAGER_BLOCKS {
        ours.push("mapreduce.client.progressmonitor.pollinterval=200".into());
        ours.push("mapreduce.client.completion.pollinterval=200".into());
        ours.push("yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms=100".into());
        // Closing a file on HDFS often waits once, and by default for 400 ms. The last retry comes as late as it did.
        ours.push("dfs.client.block.write.locateFollowingBlock.initial.delay.ms=25".into());
        let retries = "dfs.client.block.write.locateFollowingBlock.retries";
        ours.push(format!("{retries}={}", site.number(retries).unwrap_or(5) + 4));
        ours.push(format!("{master_java}={} {}", site.get(master_java).unwrap_or("-Xmx1024m"), lean_jvm(true)));
    }
    // A master that runs the tasks itself needs a task's resources. No other does.
    let uber = [
        format!("yarn.app.mapreduce.am.resource.mb={megabytes}"),
        format!("yarn.app.mapreduce.am.resource.cpu-vcores={cores}"),
        java(master_java),
    ];
    let name = given.iter().rev().find_map(|setting| setting.strip_prefix(JOB_NAME));
    [
        assign("job_name", name.unwrap_or(&format!("hoprank {}", plan.command))),
        assign("may_be_uber", u8::from(value_given(UBER).map_or(is_small, |enabled| enabled == "true"))),
        assign_array("our_settings", options(ours)),
        assign_array("uber_settings", options(uber)),
        assign_array("given_settings", options(given)),
        assign_array("fixed_settings", options(FIXED)),
    ]
    .concat()
}

/// A secure cluster gives tasks tokens for these, beside those of `-input` and `-output`.
fn file_systems(plan: &Plan, site: &Site) -> String {
    const KEY: &str = "mapreduce.job.hdfs-servers";
    let roots = paths::collect_roots(plan.inputs.iter().filter_map(|input| input.path.to_str()));
    let roots = roots.map(|root| format!(",{root}"));
    format!("{KEY}={}{}", site.get(KEY).unwrap_or("${fs.defaultFS}"), roots.format(""))
}
