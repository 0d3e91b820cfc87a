//! The caller's shell, limits and files stay out of the result, and the exit code tells the cause of a failure.

use std::os::unix::fs::MetadataExt;

use itertools::Itertools;

use crate::graphs;
use crate::sandbox::{Sandbox, family, is_alive, kill_family, wait_for};

const PATH: &str = "a,m\nm,b\n";
const ROWS: &str = "a\tb\t1\nb\ta\t1\n";

#[test]
fn shell_settings_and_limits_change_nothing() {
    let sandbox = Sandbox::with("g", PATH);
    sandbox.write("rc", "echo welcome; set -f -C\n");
    // A shim is a script too, and must outlast TMOUT.
    sandbox.shim("sort", "sleep 0.05; real \"$@\"");
    let settings = [
        "export BASH_ENV=$PWD/rc",
        "mkdir() { echo made; }; source() { false; }; export -f mkdir source",
        "export TMOUT=0.01",
        "set -C -f; export SHELLOPTS",
        "export POSIXLY_CORRECT=1 FUNCNEST=1",
        "export TMPDIR=",
        "ulimit -n 24",
    ];
    let commands = ["hoprank recommend g", "\"$SCRIPTS/deg2.sh\" g -"];
    for (setting, command, blocks) in itertools::iproduct!(settings, commands, [1, 2]) {
        let output = sandbox.run(&format!("{setting}; {command} -q --blocks {blocks}"));
        assert_eq!((&output.stdout[..], &output.stderr[..]), (ROWS.as_bytes(), &b""[..]), "{setting}; {command}");
    }
}

#[test]
fn what_an_edited_script_prints_is_no_row() {
    let sandbox = Sandbox::with("g", PATH);
    sandbox.out("hoprank scripts mine; sed -i.old 's/^solve_or_split/echo starting; &/' mine/deg2.sh");
    assert_eq!(sandbox.out("hoprank recommend g --scripts mine -q 2> log"), ROWS);
    assert_eq!(sandbox.read("log"), "starting\n");
}

#[test]
fn a_stray_line_is_shown_and_does_not_replace_the_error() {
    let sandbox = Sandbox::with("g", PATH);
    sandbox.shim("sort", "echo 'sort: a warning' >&2; real \"$@\"");
    let output = sandbox.run("LC_ALL=xx_XX.UTF-8 exec hoprank degrees g --from nobody --blocks 2 -q");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.contains("sort: a warning\n"), "{message}");
    assert!(message.ends_with("hoprank: the source \"nobody\" is not in the graph\n"), "{message}");
}

#[test]
fn the_exit_code_depends_on_the_cause_alone() {
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(1, 300, 2000)));
    sandbox.write("late", "1\t2\n".repeat(100_000) + "lonely\n");
    let causes = [
        ("pagerank g --damping 2", 2),
        ("pagerank g --damping 0.99 --tolerance 1e-14", 2),
        ("pagerank g -o g", 2),
        ("pagerank late", 65),
        ("degrees g --from nobody", 65),
        ("pagerank absent", 74),
        ("pagerank g -o absent/ranks", 74),
        ("pagerank g --tolerance 1e-12 --max-iterations 1", 75),
    ];
    for ((command, code), blocks) in causes.into_iter().cartesian_product([1, 2]) {
        let status = sandbox.run(&format!("hoprank {command} --blocks {blocks}")).status;
        assert_eq!(status.code(), Some(code), "{command} in {blocks}");
    }
    for (sort, code) in [("exit 2", 74), ("kill -KILL $$", 71)] {
        sandbox.shim("sort", sort);
        assert_eq!(sandbox.run("hoprank pagerank g --blocks 2").status.code(), Some(code), "{sort}");
    }
    sandbox.write("hub", (0..2_000_000).map(|leaf| format!("0\t{leaf}\n")).collect::<String>());
    assert_eq!(sandbox.run("rm .bin/sort; hoprank pagerank hub --blocks 1 --memory 16M").status.code(), Some(71));
}

#[test]
fn the_figures_are_written_though_the_reader_left() {
    let sandbox = Sandbox::with("g", (0..100_000).map(|node| format!("{node}\t{}\n", node + 1)).collect::<String>());
    for extras in ["--stats stats", "--stats stats --report page", "--stats stats --report page --blocks 2"] {
        sandbox.out(&format!("rm -f stats page; hoprank pagerank g {extras} | head -1"));
        assert_eq!(sandbox.json("stats")["rows"], 100_001, "{extras}");
        assert_eq!(sandbox.path("page").exists(), extras.contains("page"));
    }
}

#[test]
fn an_output_that_leads_to_an_open_file_is_appended_to() {
    let sandbox = Sandbox::with("g", PATH);
    sandbox.out("ln -s /dev/stdout near; ln -s near far; ln -s /dev/fd descriptors");
    for output in ["near", "far", "descriptors/1"] {
        let log = sandbox.out(&format!("echo earlier > log; hoprank recommend g -o {output} >> log; cat log"));
        assert_eq!(log, format!("earlier\n{ROWS}"), "{output}");
    }
}

#[test]
fn an_output_inherits_no_setuid_bit() {
    let sandbox = Sandbox::with("g", PATH);
    sandbox.out("touch out; chmod 6750 out; hoprank recommend g -o out");
    assert_eq!(sandbox.path("out").metadata().unwrap().mode() & 0o7777, 0o750);
}

#[test]
fn the_next_run_removes_a_killed_runs_partial_output_but_not_a_living_ones() {
    let sandbox = Sandbox::with("g", PATH);
    sandbox.shim("sort", "touch \"$HERE/sorting\"; sleep 600");
    let partial_files = || sandbox.list(".").iter().filter(|name| name.starts_with(".hoprank-")).count();
    let mut slow = sandbox.command("exec hoprank recommend g -o out --blocks 2").spawn().unwrap();
    wait_for(|| sandbox.path("sorting").exists().then_some(()));
    sandbox.out("hoprank recommend g -o out");
    assert_eq!(partial_files(), 1);
    let processes = family(slow.id());
    kill_family(slow.id());
    slow.wait().unwrap();
    wait_for(|| (!processes.iter().any(|&process| is_alive(process))).then_some(()));
    sandbox.out("hoprank recommend g -o out");
    assert_eq!((partial_files(), sandbox.read("out")), (0, ROWS.into()));
}

#[test]
fn an_input_that_changes_in_mid_run_fails_it() {
    let changes = ["echo 7,8 >> g", "head -n 100 g > cut; cat cut > g", "head -c 1001 g > cut; cat cut > g"];
    for (change, blocks) in changes.into_iter().cartesian_product([1, 2]) {
        let sandbox = Sandbox::with("g", "10,20\n".repeat(1000));
        sandbox.out("hoprank scripts mine");
        let script = sandbox.read("mine/deg2.sh");
        sandbox.write(
            "mine/deg2.sh",
            script.replace("solve_or_split", &format!("(cd \"$HERE\"; {change}); solve_or_split")),
        );
        sandbox.assert_fails_with(
            &format!("hoprank recommend g --scripts mine --blocks {blocks}"),
            74,
            &["g: the file changed"],
        );
    }
}

#[test]
fn a_work_folder_inside_the_input_is_not_input() {
    let sandbox = Sandbox::with("data/g", graphs::tsv(&graphs::crawl(1, 300, 2000)));
    let (run, unbroken) = ("hoprank pagerank data --blocks 2", sandbox.out("hoprank pagerank data --blocks 2"));
    sandbox.assert_fails_with(&format!("{run} --work-dir data/w --max-iterations 1"), 75, &["did not converge"]);
    assert!(sandbox.out(&format!("TMPDIR=data {run}")) == unbroken);
    assert!(sandbox.out(&format!("{run} --work-dir data/w --resume")) == unbroken);
}

/// Runs `script` with a preloaded library, and returns the log of its fsync, rename and unlink calls. A power cut cannot
/// be staged, so tests check the order of the calls that guard against one.
pub fn trace_file_calls(sandbox: &Sandbox, script: &str) -> String {
    sandbox.write("spy.c", include_str!("spy.c"));
    sandbox
        .out(&format!("cc -shared -fPIC spy.c -o spy.so; export SPY_LOG=$PWD/calls LD_PRELOAD=$PWD/spy.so; {script}"));
    sandbox.read("calls")
}

/// Asserts that the `calls` include the `expected` ones in this order. Each is a function and a substring of its path.
#[track_caller]
pub fn assert_call_order(calls: &str, expected: &[(&str, &str)]) {
    let mut remaining = calls.lines().map(|call| format!("{call}\n"));
    for (function, path) in expected {
        assert!(remaining.any(|call| call.starts_with(function) && call.contains(path)), "{function} {path}\n{calls}");
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn checkpoints_and_outputs_are_synced_before_the_previous_checkpoint_is_removed() {
    let sandbox = Sandbox::with("g", PATH);
    let calls = trace_file_calls(&sandbox, "mkdir out; hoprank recommend g --blocks 2 --work-dir w -o out/rows");
    let first_checkpoint =
        [("rename", "checkpoint-000002.txt"), ("fsync", "/hoprank-work\n"), ("unlink", "checkpoint-000001.txt")];
    assert_call_order(&calls, &first_checkpoint);
    let output =
        [("fsync", "/out/.hoprank-"), ("rename", "/out/rows"), ("fsync", "/out\n"), ("unlink", "/checkpoint-")];
    assert_call_order(&calls, &output);
}
