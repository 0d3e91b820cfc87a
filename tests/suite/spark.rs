//! The engine on real Spark, with a local master. `make test-spark` runs these; each run starts a JVM.

use std::fs;
use std::path::PathBuf;
use std::process::Child;

use fastrand::Rng;
use itertools::Itertools;
use rustix::process::Signal;
use serde_json::Value;

use crate::graphs;
use crate::reference::{self, PageRank, Recommend, distance};
use crate::resume::finished_rounds;
use crate::sandbox::{Sandbox, family, is_alive, signal, wait_for};

const SPARK: &str = "--engine spark --master 'local[2]' -D spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1";
/// Has Spark record what it does in the folder `events`.
pub const RECORDED: &str = "-D spark.eventLog.enabled=true -D spark.eventLog.dir=file://$HERE/events \
    -D spark.eventLog.compress=false -D spark.eventLog.rolling.enabled=false";

/// The events of one kind, from the only application that was recorded.
pub fn events(sandbox: &Sandbox, kind: &str) -> Vec<Value> {
    let log = sandbox.list("events").into_iter().filter(|name| !name.starts_with('.')).exactly_one().ok();
    let log = sandbox.read(&format!("events/{}", log.expect("one application")));
    let all = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    all.filter(|event| event["Event"] == format!("SparkListener{kind}")).collect()
}

/// A setting of the only application that was recorded.
pub fn read_setting(sandbox: &Sandbox, key: &str) -> String {
    events(sandbox, "EnvironmentUpdate")[0]["Spark Properties"][key].as_str().expect(key).into()
}

/// The processes under `root` whose command has this word.
pub fn processes_with(root: u32, word: &str) -> Vec<u32> {
    let has_word = |process: &u32| {
        let command = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&command).split('\0').any(|found| found.ends_with(word))
    };
    family(root).into_iter().filter(has_word).collect()
}

/// Waits until a process has written `text` to its `log`.
#[track_caller]
pub fn wait_for_line(writer: &mut Child, log: PathBuf, text: &str) {
    let read = || fs::read_to_string(&log).unwrap_or_default();
    wait_for(|| (read().contains(text) || writer.try_wait().unwrap().is_some()).then_some(()));
    assert!(read().contains(text), "expected {text:?} in: {}", read());
}

#[test]
fn with_no_spark_the_message_says_how_to_get_one() {
    let sandbox = Sandbox::with("g", "a,b\n");
    let run = "\"$HOPRANK\" pagerank g --engine spark";
    sandbox.assert_fails_with(
        &format!("env -u SPARK_HOME -u PYSPARK_PYTHON PATH=$HERE {run}"),
        2,
        &["pip install pyspark"],
    );
    sandbox.assert_fails_with(&format!("SPARK_HOME=/no/spark {run}"), 2, &["SPARK_HOME is /no/spark"]);
    sandbox.assert_fails_with(&format!("{run} -D fs.defaultFS=file:///"), 2, &["fs.defaultFS", "spark.hadoop."]);
    sandbox.assert_fails_with("hoprank pagerank g --master yarn", 2, &["--master needs --engine spark"]);
}

#[test]
#[ignore = "needs Spark"]
fn it_is_found_on_the_path_and_as_a_python_package_and_a_dry_run_starts_nothing() {
    let sandbox = Sandbox::with("g", "a,b\n");
    let (home, run) = (std::env::var("SPARK_HOME").unwrap(), "hoprank pagerank g --engine spark --blocks 2 --dry-run");
    for place in [format!("PATH={home}/bin:$PATH"), format!("PYTHONPATH={}", home.trim_end_matches("/pyspark"))] {
        let commands =
            sandbox.out(&format!("unset SPARK_HOME; {place} {run} --master yarn -D 'spark.a=$(b) c' -o out"));
        assert_eq!(commands.matches(&format!("{home}/bin/spark-submit --master yarn")).count(), 1, "{commands}");
        assert!(commands.contains(r"--conf spark.a=\$\(b\)\ c") && commands.contains("name=step-1"), "{commands}");
    }
    assert_eq!((sandbox.list(""), sandbox.list(".tmp")), (vec![".tmp".into(), "g".into()], vec![]));
}

#[test]
#[ignore = "needs Spark"]
fn recommendations_go_to_a_folder_that_is_replaced_only_on_request() {
    let edges = graphs::crawl(8, 1500, 9000);
    let sandbox = Sandbox::with("my $(graph), é.tsv", graphs::tsv(&edges));
    let run = format!("hoprank recommend my* {SPARK} -o 'résultats #1' --work-dir 'où {{a,b}}%20'");
    sandbox.out(&format!("{run} --blocks 3 --explain 2"));
    assert_eq!(sandbox.list("résultats #1"), ["_SUCCESS", "part-00000", "part-00001", "part-00002"]);
    assert!(sandbox.out("cat r*/part-*") == Recommend { explain: 2, ..Recommend::plain(10) }.rows(&edges));
    sandbox.assert_fails_with(&run, 2, &["exists", "--overwrite"]);
    sandbox.out(&format!("{run} --top 1 --overwrite"));
    assert!(sandbox.out("cat r*/part-*") == Recommend::plain(1).rows(&edges));
    assert_eq!(sandbox.list(""), [".tmp", "my $(graph), é.tsv", "résultats #1"]);
    assert!(sandbox.list(".tmp").is_empty());
}

#[test]
#[ignore = "needs Spark"]
fn degrees_and_evaluation_in_blocks_match_one_machine() {
    let edges = graphs::crawl(9, 1500, 9000);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    sandbox.write("excluded", "1,2\n3\n");
    sandbox.write("file", "old");
    sandbox.out(&format!("hoprank degrees g --from 0 700 1400 --paths --blocks 3 {SPARK} -o file"));
    let sources = ["0", "700", "1400"].map(String::from);
    let rows = reference::degrees(&edges, &sources, false);
    assert!(sandbox.read("file") == reference::degree_rows(rows, true));
    let run = "hoprank evaluate g --exclude excluded --follows directed";
    assert_eq!(sandbox.out(&format!("{run} --blocks 2 {SPARK}")), sandbox.out(run));
}

#[test]
#[ignore = "needs Spark"]
fn splits_lose_no_line_and_repeat_none_in_any_form_of_file() {
    let text = graphs::tsv(&graphs::small(&mut Rng::with_seed(3)));
    let sandbox = Sandbox::with("g/plain", text.trim_end());
    sandbox.write("g/crlf", format!("\u{feff}{}From\tTo\r\n{}", "# a note\r\n".repeat(9), text.replace('\n', "\r\n")));
    sandbox.write("g/cr", text.replace('\n', "\r"));
    sandbox.write("g/a.zst", zstd::encode_all(text.as_bytes(), 1).unwrap());
    sandbox.write("g/wide", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let run = "gzip < g/plain | hoprank pagerank g/* - --stats stats";
    let ranks = sandbox.out(&format!("{run} {SPARK} -D spark.files.maxPartitionBytes=23"));
    assert_eq!(sandbox.json("stats")["links_read"], 6 * text.lines().count());
    assert!(ranks == sandbox.out(run));
}

#[test]
#[ignore = "needs Spark"]
fn a_failure_has_its_own_words_and_exit_code() {
    // The bad line is beyond the head, so only a task can find it.
    let sandbox = Sandbox::with("bad", "a,b\n".repeat(40_000) + "lonely\n");
    sandbox.write("g", "a,b\nb,c\nc,a\nc,d\n");
    sandbox.assert_fails_with(&format!("hoprank recommend bad {SPARK}"), 65, &["bad, line 40001", "lonely"]);
    sandbox.assert_fails_with("hoprank recommend g --engine spark --master nowhere", 2, &["Master must"]);
    sandbox.assert_fails_with(&format!("JAVA_HOME=/no/java hoprank recommend g {SPARK}"), 2, &["install Java"]);

    let run = format!("hoprank pagerank g --blocks 2 {SPARK} --work-dir w --resume");
    sandbox.assert_fails_with(&format!("{run} --max-iterations 1"), 75, &["did not converge"]);
    sandbox.out("rm w/*/graph.*/part-00001");
    sandbox.assert_fails_with(&run, 74, &["graph.", "a part file is damaged or missing"]);
    assert!(sandbox.list(".tmp").is_empty());
}

#[test]
#[ignore = "needs Spark"]
fn a_run_goes_on_after_an_interrupt_and_a_killed_driver_and_its_lineage_never_grows() {
    const STEPS: usize = 200;
    let edges = graphs::crawl(5, 300, 1200);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    let job = format!("hoprank pagerank g --blocks 2 --iterations {STEPS}");
    let run = format!("exec {job} {SPARK} --work-dir w --resume");

    let mut launcher = sandbox.command(&format!("{run} 2> first")).spawn().unwrap();
    wait_for_line(&mut launcher, sandbox.path("first"), "superstep 2: error");
    let driver = processes_with(launcher.id(), ".SparkSubmit")[0];
    signal(launcher.id(), Signal::INT);
    assert_eq!(launcher.wait().unwrap().code(), None);
    assert!(!is_alive(driver));

    let mut launcher = sandbox.command(&format!("{run} 2> second")).spawn().unwrap();
    wait_for_line(&mut launcher, sandbox.path("second"), " s\n");
    signal(processes_with(launcher.id(), ".SparkSubmit")[0], Signal::KILL);
    assert_eq!(launcher.wait().unwrap().code(), Some(74));
    assert!(sandbox.read("second").contains("Spark failed"), "{}", sandbox.read("second"));

    let ranks = sandbox.out(&format!("mkdir events; {run} {RECORDED} 2> third"));
    assert!(!finished_rounds(&sandbox.read("third")).contains(&"superstep 2"));
    assert!(distance(&ranks, &PageRank::plain().ranks(&edges)) < 1e-9);
    assert!(ranks == sandbox.out(&job), "the engines differ");
    let jobs = events(&sandbox, "JobStart");
    let stages = |job: &Value| job["Stage Infos"].as_array().unwrap().clone();
    let lineage = |job| stages(job).iter().map(|stage| stage["RDD Info"].as_array().unwrap().len()).sum::<usize>();
    assert!(jobs.len() > STEPS / 2 && jobs.iter().all(|job| stages(job).len() == 2 && lineage(job) < 16));
    assert!(!sandbox.path("w/hoprank-work").exists() && sandbox.list(".tmp").is_empty());
}

#[test]
#[ignore = "needs Spark"]
fn the_documented_commands_run() {
    assert!(crate::docs::run_examples("docs/spark.md") > 1);
}
