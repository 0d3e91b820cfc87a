//! On HDFS and YARN.

use std::fs;
use std::os::unix::process::CommandExt;

use rustix::process::Signal;

use super::{IN_CONTAINERS, spy, uploaded};
use crate::graphs;
use crate::reference::{self, PageRank, Recommend, distance};
use crate::resume::finished_rounds;
use crate::sandbox::{Sandbox, family, kill_family, signal, wait_for};

#[test]
#[ignore = "needs Hadoop"]
fn recommends_in_blocks_into_a_folder_that_is_never_half_made() {
    let (sandbox, edges) = uploaded("recommend");
    let run = "hoprank recommend recommend/g.csv --engine hadoop -o recommend/out";
    sandbox.out(&format!("{run} --blocks 3 --explain 2"));
    let expected = Recommend { explain: 2, ..Recommend::plain(10) }.rows(&edges);
    assert!(sandbox.out("hadoop fs -cat 'recommend/out/part-*'") == expected);
    let files = sandbox.out("hadoop fs -ls -C recommend recommend/out | sed 's/.*recommend.//'");
    assert_eq!(files, "g.csv\nout\nout/_SUCCESS\nout/part-00000\nout/part-00001\nout/part-00002\n");

    sandbox.assert_fails_with(run, 2, &["exists", "--overwrite"]);
    sandbox.assert_fails_with(
        &format!("{run} -o hdfs:///user/root/recommend --overwrite"),
        2,
        &["cannot hold an input"],
    );
    let log = sandbox.out(&format!(
        "HOPRANK_HADOOP_LOG=$PWD/log {run} --top 1 --overwrite -D mapreduce.job.queuename=default; cat log"
    ));
    assert_eq!(log.matches("Running job").count(), 1);
    assert!(log.contains("\tEdgesRead=9000\n"), "{log}");
    assert!(sandbox.out("hadoop fs -cat 'recommend/out/part-*'") == Recommend::plain(1).rows(&edges));
}

#[test]
#[ignore = "needs Hadoop"]
fn pagerank_survives_a_killed_task_and_a_killed_driver() {
    let (sandbox, edges) = uploaded("pagerank");
    let options = "--blocks 3 --tolerance 0.1";
    let run = format!("exec hoprank pagerank pagerank/g.csv {options} {IN_CONTAINERS} --work-dir pagerank/w --resume");
    let mut driver = sandbox.command(&format!("HOPRANK_HADOOP_LOG=$PWD/jobs {run} 2> log")).spawn().unwrap();

    // The cluster is ours, so its processes are those that its holder has started.
    let state = std::path::PathBuf::from(std::env::var("HADOOP_CONF_DIR").unwrap()).join("../holder");
    let holder = fs::read_to_string(state).unwrap().trim().parse().unwrap();
    let is_our_task = |process: &u32| {
        let read = |file| {
            String::from_utf8_lossy(&fs::read(format!("/proc/{process}/{file}")).unwrap_or_default()).into_owned()
        };
        let folder = fs::read_to_string(format!("/proc/{process}/cwd/plan.json")).unwrap_or_default();
        read("cmdline").contains("YarnChild") && read("comm") == "java\n" && folder.contains("pagerank/g.csv")
    };
    signal(wait_for(|| family(holder).into_iter().find(is_our_task)), Signal::KILL);
    wait_for(|| sandbox.read("log").contains("superstep 1: error").then_some(()));
    assert!(sandbox.read("jobs").contains("Status : FAILED"), "no attempt was lost");
    sandbox.assert_fails_with(&run, 2, &["another run"]);
    kill_family(driver.id());
    driver.wait().unwrap();

    let ranks = sandbox.out(&format!("{run} 2> resumed"));
    assert!(distance(&ranks, &PageRank::plain().ranks(&edges)) < 0.1);
    assert!(ranks == sandbox.out(&format!("hoprank pagerank g.csv {options}")), "the engines differ");
    assert!(!finished_rounds(&sandbox.read("resumed")).contains(&"superstep 1"));
    assert_eq!(sandbox.out("hadoop fs -ls -C pagerank/w"), "");
}

#[test]
#[ignore = "needs Hadoop"]
fn degrees_uploads_a_local_file_and_brings_back_the_folder() {
    let edges = graphs::crawl(9, 1500, 9000);
    let sandbox = Sandbox::with("my graph, $x.tsv", graphs::tsv(&edges));
    let sources = ["0", "700", "1400"].map(String::from);
    let paths = "\"file://$PWD/my graph, \\$x.tsv\" -o \"file://$PWD/out\"";
    sandbox.out(&format!("hoprank degrees {paths} --from 0 700 1400 --within 2 --paths --engine hadoop"));
    let rows = reference::degrees(&edges, &sources, false).into_iter().filter(|row| row.0 <= 2);
    assert_eq!(sandbox.out("test -e out/_SUCCESS; cat out/part-*"), reference::degree_rows(rows, true));
}

#[test]
#[ignore = "needs Hadoop"]
fn shows_our_own_message_and_an_interrupt_kills_the_job() {
    // The bad line is beyond the head, so only a task can find it.
    let sandbox = Sandbox::with("bad/g.csv", "a,b\n".repeat(40_000) + "lonely\n");
    sandbox.write("bad/good.csv", "a,b\n");
    sandbox.out("hadoop fs -put bad bad");
    sandbox.assert_fails_with(
        &format!("hoprank recommend bad/g.csv {IN_CONTAINERS} -o bad/out"),
        65,
        &["bad/g.csv", "a field is missing", "lonely"],
    );
    sandbox.assert_fails_with(
        "hoprank recommend bad/good.csv --engine hadoop -D mapreduce.job.queuename=nowhere",
        74,
        &["nowhere"],
    );

    // Reducers never start, so only a kill can end this job.
    let run = format!("HOPRANK_HADOOP_LOG=$PWD/log exec hoprank recommend bad/good.csv {IN_CONTAINERS} -o bad/out");
    let mut driver = sandbox
        .command(&format!("{run} --blocks 2 -D mapreduce.job.reduce.slowstart.completedmaps=2"))
        .spawn()
        .unwrap();
    let log = wait_for(|| fs::read_to_string(sandbox.path("log")).ok().filter(|log| log.contains(" map 0%")));
    signal(driver.id(), Signal::INT);
    assert!(!driver.wait().unwrap().success());
    let job = log.split_whitespace().find(|word| word.starts_with("job_")).unwrap();
    let state = sandbox.out(&format!("hadoop job -list all | grep {job}"));
    assert!(state.contains("KILLED"), "{state}");
    assert_eq!(sandbox.out("hadoop fs -ls -C bad"), "bad/g.csv\nbad/good.csv\n");
}

#[test]
#[ignore = "needs Hadoop"]
fn many_parts_in_many_folders_take_few_mappers_and_few_calls() {
    let (edges, sandbox) = (graphs::crawl(10, 500, 3000), Sandbox::new());
    for (index, part) in edges.chunks(2).enumerate() {
        let name = format!("parts/g/day={}/part-{index:05}-4f6c1d2e-8a3b-4c5d-9e7f-0a1b2c3d4e5f-c000.csv", index / 3);
        sandbox.write(&name, format!("src\tdst\n{}", graphs::tsv(part)));
    }
    sandbox.write("parts/g/_temporary/0/part-0", "src\tdst\n1\t999999\n");
    sandbox.write("parts/g/day=0/late._COPYING_", "src\tdst\n1\t999998\n");
    sandbox.write("parts/seeds", "node,weight\n0,1\n");
    sandbox.write("all", graphs::tsv(&edges));
    sandbox.out("hadoop fs -D dfs.replication=1 -put -d -t 64 parts parts");
    spy(&sandbox, "");
    let job = "hoprank pagerank --personalize parts/seeds --warm-start parts/seeds";
    let run = format!("HOPRANK_HADOOP_LOG=$PWD/log {job} 'parts/g/*' --engine hadoop --hadoop spy");
    assert!(sandbox.out(&run) == sandbox.out(&format!("{job} all")));
    assert!(sandbox.read("calls").lines().count() < 16, "{}", sandbox.read("calls"));
    assert!(sandbox.read("log").contains("number of splits:1\n"));

    // The launcher does not look at this file, so its reader must.
    sandbox.out("printf 'dst\\tsrc\\n1\\t2\\n' | hadoop fs -put - parts/g/day=99/part-9.csv");
    sandbox.assert_fails_with(&format!("{run} --blocks 2"), 65, &["part-9.csv", "the first files"]);
    assert!(sandbox.read("log").contains("number of splits:3\n"));
}

#[test]
#[ignore = "needs Hadoop"]
fn an_output_that_appears_is_left_alone_and_one_that_is_replaced_goes_to_the_trash() {
    let sandbox = Sandbox::with("race/g", "Object,b\nb,Object\nc,Object\n");
    sandbox.write("theirs/note", "not ours\n");
    sandbox.out("hadoop fs -put race race");
    spy(&sandbox, "[[ $1 != jar ]] || hadoop fs -put \"$HERE/theirs\" race/out");
    let run = "hoprank pagerank race/g --no-header --engine hadoop -o race/out";
    let message = String::from_utf8(sandbox.run(&format!("{run} --hadoop spy")).stderr).unwrap();
    let kept = message.split_once("appeared during the run").expect(&message).1.split_whitespace().last().unwrap();
    assert_eq!(sandbox.out("hadoop fs -ls -C race/out"), "race/out/note\n");
    let ranks = sandbox.out("hoprank pagerank race/g --no-header");
    assert_eq!(sandbox.out(&format!("hadoop fs -cat {kept}/part-00000")), ranks);

    // The report reads the result back, whose first bytes are those of an Avro file.
    sandbox.out(&format!("{run} --overwrite -D fs.trash.interval=60 --report page.html"));
    assert!(ranks.starts_with("Obj") && sandbox.read("page.html").contains("Object"));
    let both = sandbox.out("hadoop fs -cat '.Trash/*/user/root/race/.out.*/note' race/out/part-00000");
    assert_eq!(both, sandbox.read("theirs/note") + &ranks);
}

/// An output with an old result, and a run that replaces it. Each `-mv` of the run is preceded by a shell fragment.
struct Overwrite {
    sandbox: Sandbox,
    output: String,
}

impl Overwrite {
    /// `store://bucket` is a view of HDFS under a scheme that hoprank takes for an object store's.
    const SETTINGS: &str = "-D fs.store.impl=org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme \
        -D fs.viewfs.mounttable.bucket.linkFallback=hdfs://localhost:9000/";

    /// In `before_rename`, `$from` and `$to` are the arguments of `-mv`, and `fs` is `hadoop fs`.
    fn prepare(output: &str, before_rename: &str) -> Overwrite {
        let (sandbox, settings) = (Sandbox::with("g", "a,b\n"), Overwrite::SETTINGS);
        sandbox.write("old/table/out/part-00000", "old\n");
        sandbox.write("old/table/out/part-00001", "old\n");
        sandbox.out(&format!("hadoop fs {settings} -put old/table {}", output.trim_end_matches("/out")));
        let variables =
            format!("fs() {{ hadoop fs {settings} \"$@\"; }}; from=${{*: -2:1}} to=${{*: -1}} out={output}");
        spy(&sandbox, &format!("{variables}\nif [[ $* == *' -mv '* ]]; then {before_rename}; fi"));
        Overwrite { sandbox, output: output.into() }
    }

    fn build_command(&self) -> String {
        let engine = format!("--engine hadoop --hadoop spy -D mapreduce.framework.name=local {}", Overwrite::SETTINGS);
        format!("hoprank pagerank file://$PWD/g {engine} --overwrite -o {}", self.output)
    }

    /// Runs the command, which must fail, and returns the directories that it names for the old and the new result.
    fn run_to_failure(&self) -> [String; 2] {
        let output = self.sandbox.run(&self.build_command());
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(74), "{message}");
        ["old", "new"].map(|age| {
            let location = message.split_once(&format!("the {age} result is in ")).expect(&message).1;
            location.split([' ', ';', '\n']).next().unwrap().into()
        })
    }

    /// The name and content of each file in `directory`, less Hadoop's checksum files.
    fn read_files(&self, directory: &str) -> String {
        let download = format!("cd $(mktemp -d); hadoop fs {} -get {directory} copy", Overwrite::SETTINGS);
        self.sandbox.out(&format!("{download}; cd copy; for name in *; do echo $name $(cut -f1 $name); done"))
    }
}

const OLD_FILES: &str = "part-00000 old\npart-00001 old\n";
const NEW_FILES: &str = "_SUCCESS\npart-00000 b a\n";

#[test]
#[ignore = "needs Hadoop"]
fn partial_rename_on_an_object_store_keeps_old_and_new_results_apart() {
    let copy_and_fail = "[[ $from != *hoprank-work*/out ]] || { fs -cp $from $out; exit 1; }";
    let overwrite = Overwrite::prepare("store://bucket/partial-new/out", copy_and_fail);
    let [old, new] = overwrite.run_to_failure();
    assert_eq!(overwrite.read_files(&old), OLD_FILES);
    assert_eq!([&new, &overwrite.output].map(|directory| overwrite.read_files(directory)), ["part-00000 b a\n"; 2]);

    let move_one_and_fail = "[[ $from != $out ]] || { fs -mkdir $to; fs -mv $out/part-00000 $to; exit 1; }";
    let overwrite = Overwrite::prepare("store://bucket/partial-old/out", move_one_and_fail);
    let [old, new] = overwrite.run_to_failure();
    assert_eq!([old, new].map(|directory| overwrite.read_files(&directory)), ["part-00001 old\n", "part-00000 b a\n"]);
}

#[test]
#[ignore = "needs Hadoop"]
fn failed_rename_on_hdfs_restores_the_old_result_and_keeps_the_new_one() {
    let overwrite = Overwrite::prepare("/refused/out", "[[ $from != *hoprank-work*/out ]] || exit 1");
    let [old, new] = overwrite.run_to_failure();
    assert_eq!(old, overwrite.output);
    assert_eq!([old, new].map(|directory| overwrite.read_files(&directory)), [OLD_FILES, NEW_FILES]);
}

#[test]
#[ignore = "needs Hadoop"]
fn interrupt_does_not_abort_the_renames() {
    let interrupt_group = "[[ $from != *hoprank-work*/out ]] || kill -INT 0";
    let overwrite = Overwrite::prepare("store://bucket/interrupted/out", interrupt_group);
    overwrite.sandbox.command(&format!("exec {}", overwrite.build_command())).process_group(0).status().unwrap();
    assert_eq!(overwrite.read_files(&overwrite.output), NEW_FILES);
    assert_eq!(overwrite.sandbox.out("hadoop fs -ls -C /interrupted"), "/interrupted/out\n");
}

#[test]
#[ignore = "needs Hadoop"]
fn a_failed_job_says_why_and_where_its_log_is() {
    let sandbox = Sandbox::with("failing/g", "a,b\n");
    // The start of an executable for a machine that no node is.
    sandbox.write("foreign", b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\xfe\0\x01\0\0\0");
    sandbox.out("hadoop fs -put failing failing");
    let run = "hoprank pagerank failing/g --engine hadoop --quiet";
    let output = sandbox.run(&format!("{run} --stage-executable foreign -D mapreduce.map.maxattempts=2"));
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), message.lines().count()), (Some(74), 1), "{message}");
    for words in ["failed in attempt_", "could not start on a node", "yarn logs -applicationId application_"] {
        assert!(message.contains(words), "{message}");
    }
    sandbox.assert_fails_with(&format!("{run} --memory 100G"), 2, &["lower --memory"]);

    // Only a task finds that the file is gone.
    spy(&sandbox, "[[ $1 != jar ]] || hadoop fs -rm -f failing/g >&2");
    let once_more = "--hadoop spy -D mapreduce.map.maxattempts=2";
    sandbox.assert_fails_with(
        &format!("hoprank pagerank failing/g {IN_CONTAINERS} {once_more}"),
        74,
        &["failing/g", "No such file"],
    );
}

#[test]
#[ignore = "needs Hadoop"]
fn the_default_container_grows_to_hold_one_block_within_what_the_nodes_have() {
    // A dry run reads only the head, so a hole stands for the rest.
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(13, 9000, 40_000)));
    let asked = |size: &str| {
        let plan =
            sandbox.out(&format!("truncate -s {size} g; hoprank pagerank file://$PWD/g --engine hadoop --dry-run"));
        let megabytes = plan.split_once("mapreduce.map.memory.mb=").unwrap().1.split(' ').next().unwrap();
        (megabytes.parse::<u32>().unwrap(), plan.contains("sample"), plan.contains("am.resource.mb"))
    };
    assert_eq!(asked("1M"), (2000, false, true));
    assert!(matches!(asked("1500M"), (2001..=4096, false, false)));
    assert_eq!(asked("100G"), (4096, true, false));
}

#[test]
#[ignore = "needs Hadoop"]
fn runs_the_documented_commands() {
    assert!(crate::docs::run_examples("docs/hadoop.md") > 3);
}

#[test]
#[ignore = "needs Hadoop"]
fn rejects_managed_tables_on_hdfs() {
    let sandbox = Sandbox::with("managed/env=a/t/_delta_log/0.json", "{}");
    for name in ["env=a/t/day=1/part-0", "open/day=1/part-0", "open/day=1/_started_7"] {
        sandbox.write(&format!("managed/{name}"), "1,2\n");
    }
    sandbox.out("hadoop fs -put managed managed");
    for (input, cause) in [("env=a/t/day=1", "a Delta table"), ("open", "no _committed_7")] {
        sandbox.assert_fails_with(&format!("hoprank pagerank managed/{input} --engine hadoop"), 65, &[cause]);
    }
}
