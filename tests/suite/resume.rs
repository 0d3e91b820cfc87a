//! `--work-dir` and `--resume`.

use std::fs;

use fastrand::Rng;
use itertools::Itertools;

use crate::graphs;
use crate::reference::{self, PageRank, Recommend};
use crate::sandbox::{Sandbox, kill_family, repository, wait_for};

const PAGERANK: &str = "hoprank pagerank g --blocks 3 --partition hash --work-dir w";

fn sandbox() -> Sandbox {
    Sandbox::with("g", graphs::tsv(&graphs::crawl(5, 2000, 8000)))
}

/// A sandbox with a run that stopped after its third superstep.
fn interrupted() -> Sandbox {
    let sandbox = sandbox();
    sandbox.assert_fails_with(&format!("{PAGERANK} --max-iterations 3"), 75, &["did not converge"]);
    sandbox
}

/// What the rounds did that a log reports as finished, all but the last.
pub fn finished_rounds(log: &str) -> Vec<&str> {
    let lines = log.lines().filter(|line| line.starts_with("round ") && line.ends_with(" s"));
    let descriptions = lines.filter_map(|line| Some(line.split_once(", ")?.1.split_once(": ")?.0));
    descriptions.filter(|text| !text.ends_with("the result")).collect()
}

/// Stops the script for good at the `$STOP_AT`th end of a stage, and says so. The other stages of its round go on.
const STOPPER: &str = r#"
hoprank-stage() {
  command hoprank-stage "$@" || return
  echo >> "$HERE/ended"
  if (($(wc -l < "$HERE/ended") >= STOP_AT)); then
    touch "$HERE/stopped"
    read -r _ < "$HERE/never"
  fi
}
"#;

#[test]
fn a_run_killed_at_any_point_resumes_to_the_same_bytes_and_repeats_no_round() {
    let others = ["degrees g --from 0 7 --paths", "recommend g --explain 2"];
    let commands = others.map(|job| format!("hoprank {job} --blocks 3 --work-dir w"));
    for (command, seed) in [PAGERANK, &commands[0], &commands[1]].into_iter().cartesian_product(0..3) {
        let (sandbox, mut rng) = (sandbox(), Rng::with_seed(seed));
        let unbroken = sandbox.out(&format!("mkfifo never; hoprank scripts mine; {command}"));
        sandbox.write("mine/engine/local.sh", sandbox.read("mine/engine/local.sh") + STOPPER);
        let mut kills = 0;
        while !sandbox.path("out").exists() {
            let stop_at = rng.usize(1..8);
            let run =
                format!("rm -f ended stopped; STOP_AT={stop_at} exec {command} --scripts mine --resume -o out 2>> log");
            let _ = fs::remove_file(sandbox.path("stopped"));
            let mut run = sandbox.command(&run).spawn().unwrap();
            wait_for(|| (sandbox.path("stopped").exists() || run.try_wait().unwrap().is_some()).then_some(()));
            if run.try_wait().unwrap().is_none() {
                kill_family(run.id());
                kills += 1;
            }
            assert!(run.wait().unwrap().code().is_none_or(|code| code == 0), "{}", sandbox.read("log"));
        }
        assert!(sandbox.read("out") == unbroken, "seed {seed}: {command}");
        assert!(finished_rounds(&sandbox.read("log")).iter().all_unique(), "seed {seed}: {}", sandbox.read("log"));
        assert!(kills > 1 && sandbox.read("log").contains("resuming after"), "seed {seed}: {command}");
    }
}

#[test]
fn only_the_graph_and_the_last_superstep_are_kept_and_only_our_files_are_removed() {
    let sandbox = interrupted();
    let kept =
        sandbox.list("w/hoprank-work").iter().map(|name| name.split('.').next().unwrap().to_owned()).collect_vec();
    assert_eq!(kept, ["checkpoint-000005", "graph", "lock", "step-3"]);
    sandbox.write("w/notes", "mine");
    sandbox.assert_fails_with(PAGERANK, 2, &["unfinished run", "--resume"]);
    let log = sandbox.out(&format!("{PAGERANK} --resume 2>&1 > out"));
    assert_eq!(finished_rounds(&log)[0], "superstep 4");
    assert_eq!(sandbox.list("w"), ["notes"]);

    sandbox.write("w/hoprank-work/precious", "mine");
    sandbox.assert_fails_with(PAGERANK, 2, &["did not make"]);
    assert_eq!(sandbox.list("w/hoprank-work"), ["precious"]);
}

#[test]
fn changed_option_is_refused_and_shown_as_typed() {
    let sandbox = interrupted();
    sandbox.write("spam", "7\n");
    let cases = [
        ("--damping 0.5", "`--damping 0.85` is now `--damping 0.5`"),
        (
            "--partition range --blocks 4",
            "`--blocks 3` is now `--blocks 4`, and `--partition hash` is now `--partition range`",
        ),
        ("--top 3", "`--top all` is now `--top 3`"),
        ("--undirected", "`--undirected` is new"),
        ("--format edges", "`--format edges` is new"),
        ("--delimiter tab", "`--delimiter tab` is new"),
        ("--delimiter space", "`--delimiter space` is new"),
        ("--columns 2,1", "`--columns 2,1` is new"),
        ("--where '1>=5' --where 2=7", "`--where '1>=5' --where 2=7` is new"),
        ("--without spam --without spam", "`--without spam --without spam` is new"),
        ("--output-format csv", "--output-format has changed"),
    ];
    for (options, expected) in cases {
        let command = format!("{PAGERANK} --resume {options}");
        sandbox.assert_fails_with(&command, 2, &["cannot resume", expected, "w/hoprank-work to start again"]);
    }
    for (arguments, expected) in [
        ("recommend g", "`hoprank pagerank` is now `hoprank recommend`;"),
        ("pagerank g --partition hash", "`--blocks 3` is missing"),
        ("pagerank ./g --blocks 3 --partition hash", "the input g is now named ./g"),
    ] {
        sandbox.assert_fails_with(&format!("hoprank {arguments} --work-dir w --resume"), 2, &[expected]);
    }
    assert!(sandbox.out(&format!("{PAGERANK} --resume 2>&1 > out")).contains("resuming after round 5"));
}

#[test]
fn changed_input_starts_again() {
    let cases = [
        ("echo '1\t2' >> in/a", "in --nodes extra", "the input in/a has changed"),
        ("echo 9001 >> extra", "in --nodes extra", "the input extra has changed"),
        ("echo '1\t9000' > in/c", "in --nodes extra", "the input in/c is new"),
        ("rm in/b", "in --nodes extra", "the input in/b is gone"),
        ("echo '1\t2' >> in/a", "in --nodes extra --damping 0.5", "the input in/a has changed"),
        ("echo 9001 > more", "g --nodes more", "the input g is new"),
    ];
    for (change, arguments, reason) in cases {
        let sandbox = sandbox();
        sandbox.out("mkdir in; head -n 500 g > in/a; tail -n 500 g > in/b; echo 9000 > extra");
        let first_run = "hoprank pagerank in --nodes extra --blocks 3 --work-dir w --resume --max-iterations 1";
        sandbox.assert_fails_with(first_run, 75, &["did not converge"]);
        let command = format!("hoprank pagerank {arguments} --blocks 3");
        let actual = sandbox.out(&format!("{change}; {command} --work-dir w --resume -q 2> log"));
        assert!(actual == sandbox.out(&command), "{change}");
        let log = sandbox.read("log");
        assert!(log.contains("starting again") && log.contains(reason), "{change}: {log}");
        assert_eq!(sandbox.list("w"), [""; 0]);
    }
}

#[test]
fn restarted_run_replaces_the_checkpoint_only_with_its_own() {
    let sandbox = interrupted();
    let stored_files = sandbox.list("w/hoprank-work");
    sandbox.write("bad", "1\t2\n".repeat(40_000) + "3\n");
    let command = "hoprank pagerank bad --blocks 3 --partition hash --work-dir w --resume";
    sandbox.assert_fails_with(command, 65, &["starting again", "line 40001"]);
    assert_eq!(sandbox.list("w/hoprank-work"), stored_files);

    let command = format!("echo '1\t2' >> g; {PAGERANK} --resume --max-iterations 1");
    sandbox.assert_fails_with(&command, 75, &["starting again"]);
    assert!(sandbox.list("w/hoprank-work").iter().all(|name| name == "lock" || !stored_files.contains(name)));
    assert!(sandbox.out(&format!("{PAGERANK} --resume 2>&1 > out")).contains("resuming after round 3"));
}

#[test]
fn checkpoint_resumes_under_other_resources_if_its_blocks_fit() {
    for resources in ["--memory 16M", "--memory 64G --threads 7"] {
        let log = interrupted().out(&format!("{PAGERANK} --resume {resources} 2>&1 > out"));
        assert!(log.contains("resuming after round 5"), "{resources}: {log}");
    }
}

#[test]
fn two_runs_cannot_share_a_work_folder() {
    let sandbox = sandbox();
    sandbox
        .shim("sort", "[[ -e $HERE/sorting ]] || { touch \"$HERE/sorting\"; read -r _ < \"$HERE/go\"; }; real \"$@\"");
    sandbox.out("mkfifo go");
    let mut first = sandbox.command(&format!("{PAGERANK} -q -o out")).spawn().unwrap();
    wait_for(|| sandbox.path("sorting").exists().then_some(()));
    sandbox.assert_fails_with(&format!("{PAGERANK} --resume"), 2, &["another run"]);
    sandbox.write("go", "\n");
    assert!(first.wait().unwrap().success());
}

#[test]
fn a_damaged_checkpoint_or_part_is_an_error_and_never_a_wrong_answer() {
    let sandbox = interrupted();
    sandbox.out("cp -R w saved");
    let damages: [fn(&mut Vec<u8>); 5] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| {
            bytes.truncate(bytes[..bytes.len() - 1].iter().rposition(|&byte| byte == b'\n').map_or(9, |end| end + 1))
        },
        |bytes| {
            bytes.iter_mut().rev().skip(20).take(1).for_each(|byte| *byte = if *byte == b'A' { b'B' } else { b'A' })
        },
        |bytes| bytes.iter_mut().rev().skip(100).take(300).for_each(|byte| *byte = 0),
    ];
    for (file, damage) in
        ["checkpoint-*", "graph.*/part-00000", "step-3.*/part-00000"].into_iter().cartesian_product(damages)
    {
        let path = sandbox.out(&format!("rm -r w; cp -R saved w; echo w/hoprank-work/{file}"));
        let mut bytes = fs::read(sandbox.path(path.trim())).unwrap();
        damage(&mut bytes);
        sandbox.write(path.trim(), bytes);
        sandbox.assert_fails_with(&format!("{PAGERANK} --resume -q"), 74, &["damaged"]);
    }
    sandbox.out("rm -r w; cp -R saved w; cd w/hoprank-work; sed 's/^hoprank-checkpoint [0-9]* /hoprank-checkpoint 99 /' c* > new; mv new c*");
    sandbox.assert_fails_with(&format!("{PAGERANK} --resume"), 2, &["format 99"]);
}

/// Exports the scripts to `mine`, where `action` runs before each round whose name matches `$AT_ROUND`.
pub fn export_scripts_with_hook(sandbox: &Sandbox, action: &str) {
    sandbox.out("rm -rf mine; hoprank scripts mine");
    let hook = format!(
        "eval \"original_$(declare -f round)\"\n\
         round() {{ if [[ $1 == \"${{AT_ROUND:-}}\" ]]; then {action}; fi; original_round \"$@\"; }}\n"
    );
    sandbox.write("mine/engine/local.sh", sandbox.read("mine/engine/local.sh") + &hook);
}

#[test]
fn incomplete_dataset_of_any_round_exits_74() {
    let jobs = [
        ("recommend g --score walk --via 5", &["graph", "scores", "nearest", "walk", "lookup", "result"][..]),
        ("degrees g --from 0 7 --within 2 --paths", &["link", "step-1", "step-2", "lookup", "result"]),
    ];
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(5, 200, 800)));
    for (job, rounds) in jobs {
        let command = format!("hoprank {job} --blocks 3 --work-dir w --resume --scripts mine -q");
        for round in rounds {
            export_scripts_with_hook(&sandbox, "exit 1");
            sandbox.assert_fails_with(&format!("rm -rf w saved; AT_ROUND={round} {command}"), 74, &["exit status"]);
            let parts = sandbox.out("cp -R w saved; cd w/hoprank-work; ls */part-00000");
            // The last edit changes a key, and with it no record count.
            for (part, edit) in parts.lines().cartesian_product(["d", "1d", "1s/^\\(........\\)./\\1Z/"]) {
                let damage = format!("rm -r w; cp -R saved w; sed '{edit}' saved/*/{part} > w/hoprank-work/{part}");
                let dataset = part.trim_end_matches("/part-00000");
                sandbox.assert_fails_with(&format!("{damage}; {command}"), 74, &[dataset, "damaged", "start again"]);
            }
        }
    }
}

#[test]
fn dataset_emptied_during_a_run_exits_74() {
    let sandbox = sandbox();
    export_scripts_with_hook(&sandbox, ": > \"$work/link.$run/part-00000\"");
    for (job, round) in [("recommend g", "scores"), ("degrees g --from 0", "step-1")] {
        let command = format!("AT_ROUND={round} hoprank {job} --blocks 3 --scripts mine -q");
        sandbox.assert_fails_with(&command, 74, &["link.", "damaged", "found 0 records"]);
    }
}

/// Under a file size limit of 0, not even the failure file can be written.
#[test]
fn full_work_disk_is_named_in_the_last_line() {
    let sandbox = sandbox();
    let command = "hoprank recommend g --blocks 3 --work-dir w --resume --scripts mine -q";
    let no_writes = "trap '' XFSZ; ulimit -f 0";
    let failing_sort = format!("{no_writes}; sort() {{ cat > /dev/null; return 2; }}");
    let failing_mkdir = "mkdir() { echo 'mkdir: No space left on device' >&2; return 1; }";
    let cases = [
        (no_writes, ["writing in ", "w/hoprank-work/", "File too large"]),
        (&failing_sort, ["hoprank: ", "`sort`", "failed"]),
        (failing_mkdir, ["creating ", "w/hoprank-work/scores.", "No space left"]),
    ];
    for (action, words) in cases {
        export_scripts_with_hook(&sandbox, action);
        sandbox.assert_fails_with(&format!("AT_ROUND=scores {command} 2>&1 | tail -n 1 >&2"), 74, &words);
        assert!(sandbox.list("w/hoprank-work").iter().all(|name| !name.starts_with("scores")), "{action}");
    }
    assert!(sandbox.out(command) == sandbox.out("hoprank recommend g"));
}

#[test]
fn a_run_that_fills_the_disk_says_so_and_resumes_once_there_is_room() {
    let sandbox = sandbox();
    let unbroken = sandbox.out(PAGERANK);
    for kilobytes in [1, 60, 150] {
        sandbox.assert_fails_with(
            &format!("trap '' XFSZ; ulimit -f {kilobytes}; {PAGERANK} -q"),
            74,
            &["File too large"],
        );
        assert!(sandbox.out(&format!("{PAGERANK} --resume")) == unbroken);
    }
}

#[test]
fn checkpoints_of_version_1_are_rebuilt() {
    resume_stored_runs("v1", "rebuilt from the input");
}

#[test]
fn checkpoints_of_version_3_resume() {
    resume_stored_runs("v3", "resuming after");
}

/// Each folder under `version` holds an unfinished run over `graph.tsv` on standard input.
fn resume_stored_runs(version: &str, notice: &str) {
    let sandbox = Sandbox::new();
    sandbox.out(&format!("cp -R '{}'/. .", repository().join("fixtures/checkpoints").join(version).display()));
    let edges = sandbox
        .read("graph.tsv")
        .lines()
        .map(|row| row.split('\t').map(String::from).next_tuple().unwrap())
        .collect_vec();
    sandbox.assert_fails_with(
        "hoprank pagerank - --blocks 2 --work-dir pagerank --resume --damping 0.5 < graph.tsv",
        2,
        &["--damping"],
    );
    assert_eq!(sandbox.list("pagerank/hoprank-work").len(), 4, "a refusal must keep the checkpoint");
    let resume = |job: &str, options: &str| {
        let rows =
            sandbox.out(&format!("hoprank {job} - {options} --blocks 2 --work-dir {job} --resume < graph.tsv 2> log"));
        assert!(sandbox.read("log").contains(notice), "{job}");
        assert_eq!(sandbox.list(job), [""; 0]);
        rows
    };
    assert!(reference::distance(&resume("pagerank", ""), &PageRank::plain().ranks(&edges)) < 1e-6);
    assert_eq!(resume("recommend", ""), Recommend::plain(10).rows(&edges));
    let expected = reference::degree_rows(reference::degrees(&edges, &["news".into()], false), true);
    assert_eq!(resume("degrees", "--from news --paths"), expected);
}
