//! The scripts in `scripts/bare`, on HDFS and YARN and on the local runner.

use std::fs;

use rustix::process::Signal;

use super::uploaded;
use crate::bare_scripts::{DEG2, DEGN, EXEC_INTERRUPTIBLE, PAGERANK, sort_lines};
use crate::reference::{distance, parse_ranks};
use crate::sandbox::{Sandbox, signal, wait_for};

/// Shortens the start of each JVM, which is most of a small job's time.
const FAST_START: &str = "-Dmapreduce.{map,reduce}.java.opts='-Xmx400m -XX:TieredStopAtLevel=1' \
    -Dyarn.app.mapreduce.am.{command-opts='-Xmx512m -XX:TieredStopAtLevel=1',scheduler.heartbeat.interval-ms=100}";

#[test]
#[ignore = "needs Hadoop"]
fn three_reducers_give_the_local_rows() {
    let (sandbox, edges) = uploaded("bare");
    sandbox.out("mkdir 'my tmp'");
    let search = format!("--from {} --within 2 --directed", edges[0].0);
    for (name, script, options) in
        [("deg2", DEG2, "--top 3"), ("degn", DEGN, &search), ("pagerank", PAGERANK, "--iterations 2")]
    {
        let expected = sandbox.out(&format!("{script} g.csv - {options}"));
        let command = format!("TMPDIR='my tmp' {script} bare/g.csv 'bare/out {name}' {options} --engine hadoop");
        sandbox.out(&format!("{command} --reducers 3 {FAST_START}"));
        let actual = sandbox.out(&format!("hadoop fs -cat 'bare/out {name}/part-*'"));
        assert!(expected.lines().count() > 10, "{name}");
        if script == PAGERANK {
            // Each combiner rounds its sums.
            assert!(distance(&actual, &parse_ranks(&expected).into_iter().collect()) < 1e-15);
        } else {
            assert!(sort_lines(&actual) == sort_lines(&expected), "{name}");
        }
    }
    sandbox.assert_fails_with(
        &format!("{DEG2} bare/g.csv 'bare/out deg2' --engine hadoop"),
        2,
        &["bare/out deg2 exists"],
    );
    let listing = sandbox.out("hadoop fs -ls -C bare 'bare/out deg2' | sed 's|.*/||' | paste -s -d ,");
    assert_eq!(listing, "g.csv,out deg2,out degn,out pagerank,_SUCCESS,part-00000,part-00001,part-00002\n");
    assert!(sandbox.list("my tmp").is_empty());
}

#[test]
#[ignore = "needs Hadoop"]
fn failed_task_reports_its_message_and_interrupt_kills_the_job() {
    let sandbox = Sandbox::with("bare-failure/g.csv", "a,b\nb,c\n");
    sandbox.out("hadoop fs -put bare-failure bare-failure");
    let arguments = format!("bare-failure/g.csv bare-failure/out --engine hadoop {FAST_START}");
    sandbox.shim("pr-map", "echo 'pr-map: disk is full' >&2; exit 74");
    sandbox.assert_fails_with(
        &format!("{PAGERANK} {arguments} -D mapreduce.map.maxattempts=1"),
        74,
        &["pr-map: disk is full"],
    );

    // Reducers never start, so only a kill can end this job.
    let command = format!("{EXEC_INTERRUPTIBLE} {DEG2} {arguments} -D mapreduce.job.reduce.slowstart.completedmaps=2");
    let mut script = sandbox.command(&command).spawn().unwrap();
    let job_id = wait_for(|| {
        let log = fs::read_to_string(sandbox.path(&format!(".tmp/{}/job/client.log", sandbox.list(".tmp").first()?)));
        Some(log.ok()?.split_once("Running job: ")?.1.split_once('\n')?.0.to_owned())
    });
    signal(script.id(), Signal::INT);
    assert_eq!(script.wait().unwrap().code(), Some(130));
    let state = sandbox.out(&format!("hadoop job -list all | grep {job_id}"));
    assert!(state.contains("KILLED"), "{state}");
    assert_eq!(sandbox.out("hadoop fs -ls -C bare-failure"), "bare-failure/g.csv\n");
}

#[test]
#[ignore = "needs Hadoop"]
fn local_runner_accepts_relative_paths_and_wildcards() {
    let sandbox = Sandbox::with("my data/1.csv", "user,friend\nann lee,bo\n");
    sandbox.write("my data/2.csv", "user,friend\nbo,cy\n");
    let options = "--from 'ann lee' --degree 2 --engine hadoop --reducers 2";
    sandbox.out(&format!("unset HADOOP_CONF_DIR; {DEGN} 'my data/*.csv' 'my data/out' {options}"));
    assert_eq!(sandbox.out("cat 'my data/out'/part-*"), "ann lee\tcy\t2\tann lee\tbo\tcy\n");
    assert_eq!(sandbox.list("my data"), ["1.csv", "2.csv", "out"]);
}
