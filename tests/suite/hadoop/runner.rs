//! On the local runner, whose jobs take a second or two.

use fastrand::Rng;

use super::{AS_IF_LARGE, spy};
use crate::graphs::{self, Edge};
use crate::sandbox::Sandbox;
use crate::surroundings::{assert_call_order, trace_file_calls};

const LOCAL_RUNNER: &str = "unset HADOOP_CONF_DIR";

#[test]
#[ignore = "needs Hadoop"]
fn a_preamble_cut_into_many_splits_loses_no_edge_and_gains_none() {
    let edges = graphs::crawl(11, 100, 150);
    let shifted = |(a, b): &Edge| format!("{} {}\r\n", a.parse::<u32>().unwrap() + 1, b.parse::<u32>().unwrap() + 1);
    let comments = "% a long note, which reaches into the third split\r\n".repeat(9);
    let banner = "\u{feff}%%MatrixMarket matrix coordinate pattern general\r\n";
    let sandbox = Sandbox::with(
        "g.mtx",
        format!("{banner}{comments}120 120 150\r\n{}", edges.iter().map(shifted).collect::<String>()),
    );
    sandbox.write("g.csv", format!("{}TO\tFROM\n{}", "Title\n".repeat(10), graphs::tsv(&edges)));
    for (file, split_bytes) in [("g.mtx", 200), ("g.csv", 60), ("g.csv", 59)] {
        let hadoop = format!(
            "--engine hadoop {AS_IF_LARGE} -D fs.local.block.size={split_bytes} -D mapreduce.task.io.sort.mb=1"
        );
        let rows = sandbox.out(&format!("{LOCAL_RUNNER}; hoprank recommend {file} --blocks 2 {hadoop} --stats stats"));
        assert_eq!(sandbox.json("stats")["links_read"], 150, "{file} in splits of {split_bytes}");
        assert!(rows == sandbox.out(&format!("hoprank recommend {file}")), "{file} in splits of {split_bytes}");
    }
}

#[test]
#[ignore = "needs Hadoop"]
fn tasks_decode_what_hadoop_cannot() {
    let text = graphs::tsv(&graphs::small(&mut Rng::with_seed(3)));
    let sandbox = Sandbox::with("clean", &text);
    sandbox.write("g/a.zst", zstd::encode_all(text.as_bytes(), 1).unwrap());
    sandbox.write("g/wide", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.out("gzip < clean > g/misnamed.txt; cp clean g/plain.gz");
    let compressed = "-D mapreduce.output.fileoutputformat.compress=true -o out";
    sandbox.out(&format!("{LOCAL_RUNNER}; hoprank recommend g - --engine hadoop --stats stats {compressed} < clean"));
    assert_eq!(sandbox.json("stats")["links_read"], 5 * text.lines().count());
    assert_eq!(
        sandbox.out(&format!("{LOCAL_RUNNER}; hadoop fs -text out/part-00000.deflate")),
        sandbox.out("hoprank recommend clean")
    );
}

#[test]
#[ignore = "needs Hadoop"]
fn options_and_faults_work_in_blocks() {
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(12, 300, 2500)));
    sandbox.write("excluded", "1,2\n3\n");
    let hadoop = |job: &str| format!("{LOCAL_RUNNER}; hoprank {job} --engine hadoop --blocks 2");
    for job in ["evaluate g --exclude excluded --follows directed", "degrees g --from 0 200 --within 2 --paths"] {
        assert_eq!(sandbox.out(&hadoop(job)), sandbox.out(&format!("hoprank {job}")));
    }
    sandbox.assert_fails_with(&hadoop("degrees g --from 0 nobody"), 65, &["the source \"nobody\""]);
}

#[test]
#[ignore = "needs Hadoop"]
fn a_job_whose_counters_do_not_arrive_fails() {
    let sandbox = Sandbox::with("g", "a,b\nb,c\nc,d\nd,e\n");
    // The client's log ends as it does when no history server answers.
    let without_counters = "hadoop \"$@\" 2>&1 | sed '/Counters: /d; /^\t/d'";
    spy(&sandbox, &format!("if [[ $* == *'degrees: step-1'* ]]; then {without_counters}; exit; fi"));
    let run = "hoprank degrees g --from a --within 4 --blocks 2 --engine hadoop --hadoop spy";
    sandbox.assert_fails_with(&format!("{LOCAL_RUNNER}; {run}"), 74, &["its counters did not arrive"]);
}

#[test]
#[ignore = "needs Hadoop"]
fn only_plain_text_is_split_and_many_files_of_it_fit_a_tasks_environment() {
    let edges = graphs::crawl(14, 300, 3000);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    let mut packed = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    std::io::Write::write_all(&mut packed, sandbox.read("g").as_bytes()).unwrap();
    sandbox.write("g.bz2", packed.finish().unwrap());
    let options = format!("--engine hadoop --blocks 2 {AS_IF_LARGE} -D mapreduce.task.io.sort.mb=1");
    let run = format!("{LOCAL_RUNNER}; HOPRANK_HADOOP_LOG=$PWD/log hoprank recommend {options}");
    let expected = sandbox.out("hoprank recommend g");
    assert!(sandbox.out(&format!("{run} g.bz2 -D fs.local.block.size=2000")) == expected);
    assert!(sandbox.read("log").lines().find(|line| line.contains("number of splits")).unwrap().ends_with(":1"));

    // 60 paths of 2,500 bytes are more than one environment variable may hold.
    for (index, part) in edges.chunks(50).enumerate() {
        sandbox.write(&format!("parts/{index}"), graphs::tsv(part));
    }
    let deep = vec!["w".repeat(249); 10].join("/");
    assert!(sandbox.out(&format!("{run} parts --work-dir {deep}")) == expected);
}

#[test]
#[ignore = "needs Hadoop"]
fn tasks_run_the_executable_that_is_named_and_a_wildcard_skips_what_is_uncommitted() {
    let sandbox = Sandbox::with("t/day=1/part-0", "a,b\nb,c\n");
    sandbox.write("t/_temporary/0/part-0", "c,d\n");
    sandbox.write("for nodes", "#!/bin/sh\necho \"$1\" >> \"$HERE/ran\"\nexec \"$HOPRANK-stage\" \"$@\"\n");
    let run = "hoprank recommend 't/*' --engine hadoop --stage-executable 'for nodes' -o résultats";
    let rows = sandbox.out(&format!("{LOCAL_RUNNER}; chmod +x for*; {run}; cat résultats/part-*"));
    assert_eq!(rows, "a\tc\t1\nc\ta\t1\n");
    assert_eq!(sandbox.read("ran"), "reduce\n");

    spy(&sandbox, "[[ $1 != jar ]] || mkdir \"$HERE/late\"");
    sandbox.assert_fails_with(&format!("{LOCAL_RUNNER}; {run} --hadoop spy -o late"), 74, &["appeared during the run"]);
    assert!(sandbox.list("late").is_empty());
}

#[test]
#[ignore = "needs Hadoop"]
fn tasks_write_the_formats_that_streaming_would_damage() {
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(2, 200, 900)));
    let job = "hoprank degrees g --from 0 --within 1 --paths --output-format csv";
    let rows = sandbox.out(job);
    assert_eq!(sandbox.out(&format!("{LOCAL_RUNNER}; {job} --blocks 2 --engine hadoop")), rows);
    assert_eq!(
        sandbox.out(&format!("{LOCAL_RUNNER}; {job} --engine hadoop -o out.gz; gunzip < out.gz/part-00000.csv.gz")),
        rows
    );
    sandbox.assert_fails_with(
        &format!("{LOCAL_RUNNER}; {job} --from nobody --engine hadoop"),
        65,
        &["\"nobody\" is not in the graph"],
    );
}

#[test]
#[ignore = "needs Hadoop"]
fn local_output_directory_is_synced_before_the_work_is_removed() {
    let sandbox = Sandbox::with("g", "a,b\n");
    let run = format!("{LOCAL_RUNNER}; hoprank pagerank g --engine hadoop --work-dir w -o table/2027/ranks");
    let calls = trace_file_calls(&sandbox, &run);
    let after_files = [("rename", "/2027/ranks"), ("fsync", "/2027\n"), ("fsync", "/table\n"), ("unlink", "/lock")];
    for file in ["/part-00000\n", "/_SUCCESS\n"] {
        assert_call_order(&calls, &[&[("rename", "/.hoprank-new-"), ("fsync", file)], &after_files[..]].concat());
    }
}
