//! `--memory`, and the planner that keeps to it.

use std::io::{BufWriter, Write};

use crate::reference::{distance, parse_ranks};
use crate::resume::export_scripts_with_hook;
use crate::sandbox::Sandbox;

/// Written without holding it, since a child's peak starts at its parent's.
fn write_graph(sandbox: &Sandbox, name: &str, links: usize, id: impl Fn(usize) -> String) {
    let (mut rng, nodes) = (fastrand::Rng::with_seed(1), links / 8);
    let mut file = BufWriter::new(std::fs::File::create(sandbox.path(name)).unwrap());
    for _ in 0..links {
        let source = rng.usize(..nodes);
        writeln!(file, "{}\t{}", id(source), id((source + rng.usize(..100) * 7919) % nodes)).unwrap();
    }
}

/// Runs `command`, and returns the peak of its largest process in MiB. GNU time is not everywhere, so the test binary
/// runs itself to have a small parent that can ask the kernel.
#[cfg(target_os = "linux")]
fn peak(sandbox: &Sandbox, command: &str) -> u64 {
    let tests = std::env::current_exe().unwrap();
    sandbox.write("measured", command);
    sandbox.out(&format!("MEASURE=1 '{}' --exact memory::no_process_outgrows_the_memory", tests.display()));
    sandbox.read("peak").parse().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn no_process_outgrows_the_memory() {
    use nix::sys::resource::{UsageWho, getrusage};
    if std::env::var_os("MEASURE").is_some() {
        assert!(std::process::Command::new("bash").arg("measured").status().unwrap().success());
        let kilobytes = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss();
        return std::fs::write("peak", (kilobytes >> 10).to_string()).unwrap();
    }
    let sandbox = Sandbox::new();
    write_graph(&sandbox, "g", 2_000_000, |node| node.to_string());
    for job in ["pagerank g --tolerance 1e-4", "recommend g --top 3", "degrees g --from 1 --within 6 --paths"] {
        assert!(peak(&sandbox, &format!("hoprank {job} -o whole")) > 36, "{job} is too small a test");
        let bounded = peak(&sandbox, &format!("hoprank {job} --memory 24M -o blocks"));
        assert!(bounded < 24, "{job} took {bounded} MiB");
        let (whole, blocks) = (sandbox.read("whole"), sandbox.read("blocks"));
        assert!(whole == blocks || distance(&blocks, &parse_ranks(&whole).into_iter().collect()) < 2e-4, "{job}");
    }
}

/// Each case makes `g`, and names a run whose memory has nothing to do with the number of links.
#[cfg(target_os = "linux")]
#[test]
fn odd_inputs_keep_to_the_memory_too() {
    let cases = [
        (
            "awk 'BEGIN { for (i = 0; i < 40; i++) print i, i + 1; for (i = 99; i < 150000; i++) print 40, i }' > g",
            "degrees g --from 0 --paths",
        ),
        ("(echo 1 2; head -c 200000000 /dev/zero | tr '\\0' '\\n'; echo 2 3) | gzip -1 > g", "pagerank g"),
        ("mkdir g; seq 8000 | awk '{ f = \"g/part-\" $1; print $1, $1 + 1 > f; close(f) }'", "pagerank g"),
        (
            "seq 100000 | awk '{ print $1, $1 + 1 }' > g; seq 1000000 | awk '{ print $1 % 100000, $1 }' > x",
            "recommend g --exclude x",
        ),
        (
            "seq 300000 | awk '{ print $1, ($1 % 30000 ? $1 + 1 : sprintf(\"x%08000d\", $1)) }' > g",
            "recommend g --any-ids",
        ),
        ("awk 'BEGIN { for (i = 0; i < 3000000; i++) print (i % 6 ? \"7 8\" : i \" \" i + 6) }' > g", "pagerank g"),
    ];
    for (make, job) in cases {
        let sandbox = Sandbox::new();
        sandbox.out(&format!("{make}; hoprank {job} -o whole"));
        let bounded = peak(&sandbox, &format!("hoprank {job} --memory 32M -o blocks"));
        assert!(bounded < 32, "{make}; {job} took {bounded} MiB");
        let (whole, blocks) = (sandbox.read("whole"), sandbox.read("blocks"));
        assert!(whole == blocks || distance(&blocks, &parse_ranks(&whole).into_iter().collect()) < 2e-6, "{job}");
    }
}

/// Each thread needs 24M, so the smaller limits above all mean one thread.
#[cfg(target_os = "linux")]
#[test]
fn several_threads_respect_memory_limit() {
    let sandbox = Sandbox::new();
    write_graph(&sandbox, "g", 2_000_000, |node| node.to_string());
    let jobs = [
        "pagerank g --undirected --iterations 2",
        "recommend g --score adamic-adar --top 2 --explain 1",
        "degrees g --from 1 --within 6 --paths",
    ];
    for job in jobs {
        for (megabytes, threads) in [(48, 2), (96, 4)] {
            let command = format!("hoprank {job} --memory {megabytes}M --threads {threads} -o out");
            assert!(sandbox.out(&format!("{command} --dry-run")).contains(&format!("and {threads} threads")));
            let actual = peak(&sandbox, &format!("{command} --stats stats"));
            assert!(actual < megabytes, "{command} took {actual} MiB");
            assert!(megabytes > 48 || sandbox.json("stats")["blocks"] != 1, "{job} is too small a test");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn resumed_run_respects_a_smaller_memory_limit() {
    let sandbox = Sandbox::new();
    write_graph(&sandbox, "g", 3_000_000, |node| node.to_string());
    export_scripts_with_hook(&sandbox, "exit 1");
    let job = "hoprank pagerank g --undirected --iterations 2";
    let command = format!("{job} --work-dir w --resume --scripts mine");
    sandbox.assert_fails_with(&format!("AT_ROUND=step-1 {command} --memory 80M"), 74, &["exit status"]);
    let log = sandbox.out(&format!("cp -R w saved; {command} --memory 81M 2>&1 > out; rm -r w; mv saved w"));
    assert!(log.contains("resuming after round 2"), "{log}");

    let actual = peak(&sandbox, &format!("{command} --memory 20M -o out 2> log"));
    assert!(actual < 20, "the resumed run took {actual} MiB");
    assert!(sandbox.read("log").contains("sized for --memory 80M, and may not fit 20M"));
    assert!(sandbox.read("out") == sandbox.out(&format!("{job} --memory 20M")));
}

#[cfg(target_os = "linux")]
#[test]
fn walk_with_a_large_via_respects_memory_limit() {
    let sandbox = Sandbox::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut file = BufWriter::new(std::fs::File::create(sandbox.path("g")).unwrap());
    (0..1_000_000).for_each(|_| writeln!(file, "{}\t{}", rng.u32(..200_000), rng.u32(..200_000)).unwrap());
    drop(file);
    // Through the hub, each user has as many nearest nodes as --via allows.
    sandbox.out("seq 200 > users; seq 10 > few; seq 150000 | awk '{ print 0 \"\\t\" $1 }' > hub");
    let walk = "--score walk --via 100000 --top 1000 --explain 5 --threads 2";
    for (inputs, is_one_block) in [("g --users users", true), ("g hub --users few", false)] {
        let expected = sandbox.out(&format!("hoprank recommend {inputs} {walk} --memory 1G"));
        let actual = peak(&sandbox, &format!("hoprank recommend {inputs} {walk} --memory 64M -o out --stats stats"));
        assert!(actual < 64, "{inputs} took {actual} MiB");
        assert!(!expected.is_empty() && sandbox.read("out") == expected, "{inputs}");
        assert_eq!(sandbox.json("stats")["blocks"] == 1, is_one_block, "{inputs}");
    }
    // No node is to blame here, and one block is the plan that needs least.
    let command = format!("hoprank recommend g {walk} --memory 24M 2>&1 | tee log >&2");
    sandbox.assert_fails_with(&command, 71, &["even the smallest block exceeds --memory 24M"]);
    let log = sandbox.read("log");
    let advice = log.trim().rsplit_once("--memory ").unwrap().1;
    sandbox.out(&format!("hoprank recommend g {walk} --users few --memory {advice} --blocks 1"));
}

#[test]
fn compressed_and_piped_input_get_the_same_plan() {
    let sandbox = Sandbox::new();
    write_graph(&sandbox, "g", 700_000, |node| node.to_string());
    let blocks = |input: &str| {
        sandbox.out(&format!("hoprank pagerank {input} --iterations 1 --memory 16M --stats stats -o out"));
        sandbox.json("stats")["blocks"].as_u64().unwrap()
    };
    sandbox.out("gzip -1 < g > g.gz");
    assert!(blocks("g") > 1);
    assert_eq!([blocks("g.gz"), blocks("<(cat g.gz)")], [blocks("g"); 2]);
}

#[test]
fn ranges_are_balanced_whatever_the_ids() {
    let sandbox = Sandbox::new();
    let ids: [fn(usize) -> String; 3] = [
        |node| (if node % 50 == 0 { node << 40 } else { node }).to_string(),
        |node| format!("https://example.org/{}/{node}", "deep/".repeat(60)),
        |node| format!("{}{node}", if node % 100 == 0 { "a" } else { "zzz" }),
    ];
    for id in ids {
        write_graph(&sandbox, "g", 60_000, id);
        sandbox.out("hoprank pagerank g --blocks 6 --iterations 1 --stats stats -o out");
        let links: Vec<u64> = serde_json::from_value(sandbox.json("stats")["block_links"].clone()).unwrap();
        assert!(links.len() == 6 && links.iter().all(|links| (7500..12_500).contains(links)), "{links:?}");
    }
}

#[test]
fn a_run_that_cannot_fit_is_told_memory_that_does() {
    let sandbox = Sandbox::with("g", (1..=1_500_000).map(|leaf| format!("hub,n{leaf}\n")).collect::<String>());
    let jobs = ["pagerank g --top 1", "recommend g --top 1", "degrees g --from n1 --degree 1"];
    for (job, plan) in itertools::iproduct!(jobs, ["", "--blocks 1", "--blocks 2"]) {
        let output = sandbox.run(&format!("hoprank {job} {plan} -q -o out --memory 16M"));
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(71), "{job} {plan}: {message}");
        let (cause, advice) = message.trim().rsplit_once("--memory ").unwrap();
        assert!(cause.contains(if plan.is_empty() { "\"hub\"" } else { plan }), "{message}");
        sandbox.out(&format!("hoprank {job} {plan} -q -o out --memory {advice}"));
    }
}
