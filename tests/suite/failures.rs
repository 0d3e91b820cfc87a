//! Whatever goes wrong, the run fails, prints no result, and leaves nothing behind.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;

use crate::graphs;
use crate::sandbox::{Sandbox, family, is_alive, signal, wait_for};

const RUN: &str = "hoprank pagerank g --blocks 2 -q -o out";

fn with_old_output() -> Sandbox {
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(1, 3000, 20_000)));
    sandbox.write("out", "old\n");
    sandbox
}

#[track_caller]
fn assert_untouched(sandbox: &Sandbox) {
    assert_eq!(sandbox.read("out"), "old\n");
    assert!(sandbox.list(".tmp").is_empty(), "{:?}", sandbox.list(".tmp"));
    assert!(sandbox.list(".").iter().all(|name| !name.contains("hoprank")), "{:?}", sandbox.list("."));
}

#[test]
fn a_sort_that_fails_dies_or_loses_a_line_fails_the_run() {
    let faults = [
        ("real \"$@\"; echo 'sort: out of luck' >&2; exit 2", 74, "out of luck"),
        ("real \"$@\" | head -c 1000; kill -KILL $$", 71, "killed by signal 9"),
        ("real \"$@\" | sed '$d'", 74, "record"),
    ];
    for (body, exit_code, cause) in faults {
        let sandbox = with_old_output();
        sandbox.shim("sort", body);
        sandbox.assert_fails_with(RUN, exit_code, &[cause]);
        assert_untouched(&sandbox);
    }
}

#[test]
fn a_stage_that_dies_anywhere_fails_the_run() {
    let sandbox = with_old_output();
    let stages = "sample merge-samples route assemble pr-send pr-gather pr-order pr-merge solve";
    for stage in stages.split(' ') {
        // The stage does all its work first, so only its exit status shows the fault.
        let wrapper = format!("hoprank-stage() {{ command hoprank-stage \"$@\" && [[ ${{2:-}} != {stage} ]]; }}\n");
        sandbox.out("rm -rf edited; hoprank scripts edited");
        sandbox.write("edited/engine/local.sh", sandbox.read("edited/engine/local.sh") + &wrapper);
        let blocks = if stage == "solve" { 1 } else { 2 };
        sandbox.assert_fails_with(
            &format!("{RUN} --scripts edited --iterations 2 --blocks {blocks}"),
            74,
            &["pagerank.sh"],
        );
        assert_untouched(&sandbox);
    }
}

#[test]
fn a_signal_stops_every_child_and_removes_the_temporary_files() {
    for stop in [Signal::INT, Signal::TERM, Signal::KILL] {
        let sandbox = with_old_output();
        sandbox.shim("sort", "touch \"$HERE/sorting\"; sleep 600");
        let mut launcher = sandbox.command(&format!("exec {RUN}")).spawn().unwrap();
        wait_for(|| sandbox.path("sorting").exists().then_some(()));
        let started = family(launcher.id());
        assert!(started.len() > 3);
        signal(launcher.id(), stop);
        assert_eq!(launcher.wait().unwrap().signal(), Some(stop.as_raw()));
        wait_for(|| started.iter().all(|&process| !is_alive(process)).then_some(()));
        if stop != Signal::KILL {
            assert_untouched(&sandbox);
        }
    }
}

#[test]
fn a_disk_with_no_room_for_the_result_fails_the_run() {
    let sandbox = with_old_output();
    sandbox.assert_fails_with(
        "trap '' XFSZ; ulimit -f 40; hoprank pagerank g -o out",
        74,
        &["writing in /", "File too large"],
    );
    assert_untouched(&sandbox);
    if std::path::Path::new("/dev/full").exists() {
        sandbox.assert_fails_with("hoprank pagerank g > /dev/full", 74, &["No space left"]);
        sandbox.assert_fails_with("hoprank pagerank g --blocks 2 > /dev/full", 74, &["No space left"]);
    }
}

#[test]
fn an_output_may_not_be_an_input_under_any_name() {
    let sandbox = with_old_output();
    sandbox.out("ln -s g soft; ln g hard; echo 1 > seeds");
    let before = sandbox.read("g");
    for output in ["-o g", "-o soft", "-o hard", "--stats g", "--report soft", "--personalize seeds -o seeds"] {
        sandbox.assert_fails_with(&format!("hoprank pagerank g {output}"), 2, &["also be an input"]);
    }
    sandbox.assert_fails_with("hoprank pagerank - -o g < g", 2, &["also be an input"]);
    assert_eq!(sandbox.read("g"), before);
    sandbox.assert_fails_with("hoprank pagerank g -o new --stats ./new", 2, &["different files"]);
    assert!(
        sandbox
            .out("echo earlier > log; hoprank pagerank g -o new --stats /dev/stderr 2>> log; cat log")
            .starts_with("earlier")
    );
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(1, 50_000, 200_000)));
    for command in [
        "hoprank recommend g -q",
        "hoprank recommend g -q --blocks 2",
        "hoprank recommend g --blocks 2 --dry-run",
        "deg2-map1 < g",
    ] {
        let output = sandbox.run(&format!("{command} | head -1"));
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
        assert!(sandbox.list(".tmp").is_empty());
    }
}
