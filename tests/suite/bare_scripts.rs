//! The scripts in `scripts/bare`, on the local engine.

use std::fs;

use fastrand::Rng;
use itertools::Itertools;
use rustix::process::Signal;

use crate::reference::{self, PageRank, Recommend};
use crate::sandbox::{Sandbox, is_alive, signal, wait_for};
use crate::{docs, graphs};

pub const DEG2: &str = "\"$SCRIPTS/bare/deg2.sh\"";
pub const DEGN: &str = "\"$SCRIPTS/bare/degn.sh\"";
pub const PAGERANK: &str = "\"$SCRIPTS/bare/pagerank.sh\"";
/// A test run in a shell's background inherits an ignored SIGINT, which bash cannot trap.
pub const EXEC_INTERRUPTIBLE: &str = "exec env --default-signal=INT";

pub fn sort_lines(text: &str) -> Vec<&str> {
    text.lines().sorted().collect()
}

/// Runs `prelude` before each call of `stage`.
fn wrap_stage(sandbox: &Sandbox, stage: &str, prelude: &str) {
    sandbox.shim(stage, &format!("{prelude}\nexec \"${{HOPRANK%/*}}/{stage}\" \"$@\""));
}

#[test]
fn scripts_match_the_reference_on_random_graphs() {
    for seed in 0..8 {
        let rng = &mut Rng::with_seed(seed);
        let edges = graphs::small(rng);
        let sandbox = Sandbox::with("g", graphs::tsv(&edges));
        let arguments = format!("g - --no-header --reducers {}", rng.usize(1..5));

        let top = rng.usize(1..12);
        let actual = sandbox.out(&format!("{DEG2} {arguments} --top {top}"));
        assert_eq!(sort_lines(&actual), sort_lines(&Recommend::plain(top).rows(&edges)), "seed {seed}");

        let (sources, is_directed) = (rng.choose_multiple(graphs::nodes(&edges), 2), rng.bool());
        let search = format!("--from {} {}", sources.join(" "), if is_directed { "--directed" } else { "" });
        for (limit, degrees) in [("", 1..=usize::MAX), ("--within 2", 1..=2), ("--degree=2", 2..=2)] {
            let actual = sandbox.out(&format!("{DEGN} {arguments} {search} {limit}"));
            let rows = reference::degrees(&edges, &sources, is_directed);
            let expected = reference::degree_rows(rows.into_iter().filter(|row| degrees.contains(&row.0)), true);
            assert_eq!(sort_lines(&actual), sort_lines(&expected), "seed {seed} {limit}");
        }

        let actual = sandbox.out(&format!("{PAGERANK} {arguments} --damping 0.6 --tolerance 1e-4"));
        let expected = PageRank { damping: 0.6, ..PageRank::plain() }.ranks(&edges);
        assert!(reference::distance(&actual, &expected) < 1e-4, "seed {seed}");
    }
}

#[test]
fn reducers_option_splits_the_input_and_partitions_the_keys() {
    let sandbox = Sandbox::with("g", "1,2\n2,3\n3,4\n4,5\n5,6\n6,1\n");
    for stage in ["deg2-map1", "deg2-red1"] {
        let record_input =
            format!("cat > \"$HERE/stdin\"; wc -l < \"$HERE/stdin\" >> \"$HERE/{stage}\"; exec < \"$HERE/stdin\"");
        wrap_stage(&sandbox, stage, &format!("[[ $1 == --decode ]] || {{ {record_input}; }}"));
    }
    sandbox.out(&format!("{DEG2} g out --reducers 3"));
    assert_eq!(sandbox.read("deg2-map1"), "2\n2\n2\n");
    assert_eq!(sandbox.read("deg2-red1"), "4\n4\n4\n");
}

#[test]
fn each_file_is_decoded_by_its_own_head() {
    // The header reverses the columns, `b,a` is repeated, and the last split of `adjacency` resembles weighted edges.
    let sandbox = Sandbox::with("in/reversed.csv", "To,From\nb,a\nc,b\na,c\nd,c\nb,a\n");
    sandbox.write("in/_SUCCESS", "not a graph");
    sandbox.write("adjacency", "1\t2\t3\t4\n2\t1\n9\n3\t4\t5\n4\t5\t6\n5\t6\t7\n6\t7\t8\n");
    sandbox.out("mkdir in/_day=2; printf 'src,dst\\na,b\\nd,a\\n' | gzip > in/_day=2/part.gz");
    let parse_edges = |text: &str| text.chars().map(String::from).tuples().collect_vec();
    let actual = sandbox.out(&format!("{PAGERANK} in - --reducers 3 --iterations 3"));
    let expected = PageRank { iterations: 3, ..PageRank::plain() }.ranks(&parse_edges("abbccacdda"));
    assert!(reference::distance(&actual, &expected) < 1e-14);

    let edges = parse_edges("121314213435454656576768");
    let actual = sandbox.out(&format!("{DEG2} adjacency - --reducers 3"));
    assert_eq!(sort_lines(&actual), sort_lines(&Recommend::plain(9).rows(&edges)));
    let actual = sandbox.out(&format!("{PAGERANK} adjacency - --reducers 3 --iterations 2"));
    let expected = PageRank { iterations: 2, extra_nodes: vec!["9".into()], ..PageRank::plain() }.ranks(&edges);
    assert!(reference::distance(&actual, &expected) < 1e-14);
}

#[test]
fn paths_and_ids_may_contain_spaces_and_shell_syntax() {
    let sandbox = Sandbox::with("my data/g 1.tsv", "x\ty\tfrom\tto\n1\t2\t$(a) 'b\t*\n3\t4\t*\t#c, d\n");
    sandbox.out("hoprank scripts 'my scripts'; mkdir 'my tmp'");
    let options = r#"--columns from,to --from "\$(a) 'b" --degree 2 --reducers 2"#;
    sandbox.out(&format!("TMPDIR='my tmp' 'my scripts/bare/degn.sh' 'my data/g 1.tsv' 'my data/out 1' {options}"));
    assert_eq!(sandbox.read("my data/out 1"), "$(a) 'b\t#c, d\t2\t$(a) 'b\t*\t#c, d\n");
    assert_eq!(sandbox.list("my data"), ["g 1.tsv", "out 1"]);
    assert!(sandbox.list("my tmp").is_empty());
}

#[test]
fn failed_stage_reports_its_message_and_leaves_the_output_unchanged() {
    for (script, stage) in [(DEG2, "deg2-red1"), (PAGERANK, "pr-map"), (PAGERANK, "pr-combine")] {
        let sandbox = Sandbox::with("g", "a,b\nb,c\n");
        sandbox.write("out", "previous result");
        wrap_stage(&sandbox, stage, "echo 'disk is full' >&2; exit 74");
        sandbox.assert_fails_with(&format!("{script} g out --reducers 2"), 74, &["disk is full", stage]);
        assert_eq!(sandbox.read("out"), "previous result");
        assert_eq!(sandbox.list("."), [".bin", ".tmp", "g", "out"]);
        assert!(sandbox.list(".tmp").is_empty());
    }
}

#[test]
fn pagerank_checks_the_sum_of_the_last_iteration() {
    let sandbox = Sandbox::with("g", "a,b\nb,c\nc,a\n");
    sandbox.shim("pr-combine", "grep -v '^c.0.3'");
    sandbox.assert_fails_with(&format!("{PAGERANK} g out --iterations 1"), 65, &["the ranks sum to 0.71", "not 1"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn invalid_arguments_and_input_are_rejected() {
    let sandbox = Sandbox::with("g", "a,b\nb,c\n");
    sandbox.write("bad/part-1", "1,2\n2,3\n3,4\n7,\n");
    for (script, arguments, exit_code, message) in [
        (DEG2, "g", 2, "expected INPUT and OUTPUT"),
        (DEG2, "missing out", 74, "missing does not exist"),
        (DEG2, "bad out", 65, "deg2-map1 failed on bad/part-1"),
        (PAGERANK, "/dev/null out", 65, "has no edges"),
        (DEG2, "g ./g", 2, "is also an input"),
        (DEG2, "g bad", 2, "is a directory"),
        (DEG2, "g missing/out", 74, "cannot create"),
        (DEG2, "g out --top 0", 2, "--top"),
        (DEG2, "g out --reducers 0", 2, "--reducers expects"),
        (DEG2, "g out --engine spark", 2, "--engine expects"),
        (DEG2, "g out -D a=b", 2, "-D requires"),
        (DEG2, "g out --damping 0.5", 2, "--damping"),
        (DEG2, "g out --version", 2, "unknown option"),
        (DEGN, "g out", 2, "--from is required"),
        (DEGN, "g out --from a --reached g", 2, "--reached"),
        (DEGN, "g out --from a zed", 65, "\"zed\" is not in the graph"),
        (DEGN, "g out --from a --degree 1 --within 2", 2, "exclude each other"),
        (DEGN, "g out --from a --within x", 2, "--within expects"),
        (PAGERANK, "g out --damping 1", 2, "damping factor"),
        (PAGERANK, "g out --tolerance 1e-17", 2, "no tolerance below"),
        (PAGERANK, "g out --tolerance 0.1 --iterations 2", 2, "cannot be used with"),
        (PAGERANK, "g out --iterations", 2, "--iterations expects"),
    ] {
        sandbox.assert_fails_with(&format!("{script} {arguments}"), exit_code, &[message]);
    }
    assert_eq!(sandbox.list("."), [".tmp", "bad", "g"]);
}

#[test]
fn signal_kills_the_running_stage() {
    for (signal_number, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let sandbox = Sandbox::with("g", "a,b\nb,c\n");
        wrap_stage(&sandbox, "deg2-red1", "echo $$ > \"$HERE/.bin/pid\"; exec sleep 1000");
        let mut script = sandbox.command(&format!("{EXEC_INTERRUPTIBLE} {DEG2} g out")).spawn().unwrap();
        let stage_pid = wait_for(|| fs::read_to_string(sandbox.path(".bin/pid")).ok()?.trim().parse().ok());
        signal(script.id(), signal_number);
        assert_eq!(script.wait().unwrap().code(), Some(status));
        wait_for(|| (!is_alive(stage_pid)).then_some(()));
        assert_eq!(sandbox.list("."), [".bin", ".tmp", "g"]);
        assert!(sandbox.list(".tmp").is_empty());
    }
}

#[test]
fn documented_examples_match_their_output() {
    assert!(docs::run_examples("docs/bare-scripts.md") > 0);
}
