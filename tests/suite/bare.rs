//! The bare stages, chained as Hadoop might chain them: any splits, reducers, value order and combiner passes.

use fastrand::Rng;
use itertools::Itertools;

use crate::graphs::{self, Edge};
use crate::reference::{self, PageRank, Recommend};
use crate::sandbox::Sandbox;

/// Runs `command` on each of `parts`, and joins the outputs.
fn each(sandbox: &Sandbox, command: &str, parts: &[String]) -> Vec<String> {
    let run = |part: &String| {
        sandbox.write("part", part);
        sandbox.out(&format!("{command} < part"))
    };
    parts.iter().map(run).collect()
}

/// Cuts lines into up to three splits, of which some may be empty.
fn splits(rng: &mut Rng, text: &str) -> Vec<String> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let cuts = (0..rng.usize(..3)).map(|_| rng.usize(..=lines.len())).chain([0, lines.len()]).sorted();
    cuts.tuple_windows().map(|(start, end)| lines[start..end].concat()).collect()
}

/// Groups lines by key for up to three reducers, with each key's values in random order.
fn shuffle(rng: &mut Rng, outputs: &[String]) -> Vec<String> {
    let mut lines: Vec<&str> = outputs.iter().flat_map(|output| output.split_inclusive('\n')).collect();
    rng.shuffle(&mut lines);
    let mut reducers = vec![String::new(); rng.usize(1..4)];
    for (_, group) in lines.into_iter().into_group_map_by(|line| line.split('\t').next()).into_iter().sorted() {
        let reducer = rng.usize(..reducers.len());
        reducers[reducer] += &group.concat();
    }
    reducers
}

#[test]
fn two_rounds_give_the_reference_recommendations() {
    for seed in 0..25 {
        let (rng, sandbox) = (&mut Rng::with_seed(seed), Sandbox::new());
        let (edges, top) = (graphs::small(rng), rng.usize(1..12));
        let mapped = each(&sandbox, "deg2-map1 --no-header", &splits(rng, &graphs::tsv(&edges)));
        let tagged = each(&sandbox, "deg2-red1", &shuffle(rng, &mapped));
        let rows = each(&sandbox, &format!("deg2-red2 --top {top}"), &shuffle(rng, &tagged)).concat();
        let by_user = rows.split_inclusive('\n').sorted_by_key(|row| reference::id(row.split('\t').next().unwrap()));
        assert_eq!(by_user.collect::<String>(), Recommend::plain(top).rows(&edges), "seed {seed}");
    }
}

#[test]
fn each_job_is_one_power_iteration() {
    for seed in 0..15 {
        let (rng, sandbox) = (&mut Rng::with_seed(seed), Sandbox::new());
        let edges: Vec<Edge> = graphs::small(rng).into_iter().unique().collect();
        let rows = edges.iter().cloned().into_group_map().into_iter().sorted();
        let adjacency = rows.map(|(source, targets)| format!("{source}\t{}\n", targets.join("\t"))).collect();
        let links = if rng.bool() { adjacency } else { graphs::tsv(&edges) };
        sandbox.write("ranks", each(&sandbox, "pr-init --no-header", std::slice::from_ref(&links)).concat());
        for iterations in 1..=3 {
            let mut shares = each(&sandbox, "pr-map --no-header --ranks ranks", &splits(rng, &links));
            for _ in 0..rng.usize(..3) {
                shares = each(&sandbox, "pr-combine", &if rng.bool() { shuffle(rng, &shares) } else { shares });
            }
            sandbox.write("ranks", each(&sandbox, "pr-red --ranks ranks", &shuffle(rng, &shares)).concat());
            let expected = PageRank { iterations, ..PageRank::plain() }.ranks(&edges);
            assert!(reference::distance(&sandbox.read("ranks"), &expected) < 1e-14, "seed {seed}");
        }
    }
}

#[test]
fn the_order_of_values_does_not_change_a_reducers_bytes() {
    let sandbox = Sandbox::with("links", graphs::tsv(&graphs::crawl(1, 500, 4000).into_iter().unique().collect_vec()));
    sandbox.out("pr-init < links > ranks; pr-map --ranks ranks < links > shares; deg2-map1 < links > pairs");
    for (input, reducer) in [("shares", "pr-combine"), ("shares", "pr-red --ranks ranks"), ("pairs", "deg2-red1")] {
        let [up, down] = ["", "r"].map(|way| sandbox.out(&format!("sort -k1,1 -k2,2{way} {input} | {reducer}")));
        assert_eq!(up, down, "{reducer}");
    }
}

#[test]
fn steps_of_the_search_give_the_reference_paths() {
    for seed in 0..15 {
        let (rng, sandbox) = (&mut Rng::with_seed(seed), Sandbox::with("reached", ""));
        let (edges, directed) = (graphs::small(rng), rng.bool());
        let sources = rng.choose_multiple(graphs::nodes(&edges), 2);
        let from = sources.iter().map(|source| format!("--from={source}")).join(" ");
        let mapper =
            format!("degn-map --no-header {from} --reached reached {}", if directed { "--directed" } else { "" });
        loop {
            let offers = each(&sandbox, &mapper, &splits(rng, &graphs::tsv(&edges)));
            let step = each(&sandbox, "degn-red", &shuffle(rng, &offers)).concat();
            if step.is_empty() {
                break;
            }
            sandbox.write("reached", sandbox.read("reached") + &step);
        }
        let expected = reference::degree_rows(reference::degrees(&edges, &sources, directed), true);
        assert!(sandbox.read("reached").lines().sorted().eq(expected.lines().sorted()), "seed {seed}");
    }
}

#[test]
fn every_stage_explains_its_records() {
    for stage in "deg2-map1 deg2-red1 deg2-red2 degn-map degn-red pr-init pr-map pr-combine pr-red".split(' ') {
        let help = Sandbox::new().out(&format!("{stage} --help"));
        assert!(["Reads:", "Writes:", "Memory:", "Example"].iter().all(|part| help.contains(part)), "{help}");
    }
}

#[test]
fn as_a_hadoop_task_a_stage_keeps_reporting_and_counts() {
    let task = "export mapreduce_task_attempt_id=attempt_1 mapreduce_task_timeout=100";
    // The input ends only once the stage has shown that it is alive.
    let input = "echo a,b; for _ in {1..3000}; do grep -qs reporter:status: log && break; sleep 0.01; done";
    let log = Sandbox::new().out(&format!("{task}; {{ {input}; }} | deg2-map1 > out 2> log; cat log"));
    assert!(
        log.contains("reporter:status:working\n") && log.contains("reporter:counter:hoprank,EdgesRead,1\n"),
        "{log}"
    );
}

#[test]
fn a_search_that_lacks_an_earlier_step_is_refused() {
    let sandbox = Sandbox::with("g", "a,b\nb,c\nc,d\nd,e\n");
    for (step, known) in [(1, "--from a"), (2, "--reached s1"), (3, "--reached s1 s2")] {
        sandbox.out(&format!("degn-map {known} < g | sort | degn-red > s{step}"));
    }
    sandbox.assert_fails_with("degn-map --reached s2 s3 < g", 65, &["lacks step 1", "\"b\""]);
    sandbox.assert_fails_with("degn-map --reached s1 s3 < g", 65, &["lacks step 2", "\"c\""]);
    assert_eq!(sandbox.out("degn-map --reached s3 s1 s2 < g | cut -f1-3"), "e\ta\t4\n");
}

#[test]
fn pr_red_rejects_shares_that_sum_above_one() {
    let sandbox = Sandbox::with("g", "a\tb\nb\ta\nc\ta\n");
    sandbox.out("pr-init < g > ranks; pr-map --ranks ranks < g > shares");
    sandbox.assert_fails_with("sort shares shares | pr-red --ranks ranks", 65, &["sum to 1.8", "above 1"]);
    // An excess within the rounding tolerance is clamped.
    sandbox.write("ranks", "a\t1.0000001\t1\n");
    assert_eq!(sandbox.out("printf 'a\\t1.0000001\\n' | pr-red --ranks ranks"), "a\t1.0\t1\n");
}

#[test]
fn pr_red_check_stops_at_the_error_bound() {
    // The residual is 0.25, so with damping 0.75 the bound is 0.75 * 0.25 / (1 - 0.75) = 0.75.
    let sandbox = Sandbox::with("previous", "a\t0.5\t1\nb\t0.5\t1\n");
    sandbox.write("next", "b\t0.375\t1\na\t0.625\t1\n");
    let check = "pr-red --ranks previous --check next --damping 0.75 --completed";
    assert_eq!(sandbox.out(&format!("{check} 1 --tolerance 0.751")), "stop\n");
    assert_eq!(sandbox.out(&format!("{check} 1 --tolerance 0.749")), "continue\n");
    sandbox.assert_fails_with(&format!("{check} 1000"), 75, &["did not converge"]);
    sandbox.write("next", "a\t1\t1\n");
    sandbox.assert_fails_with(&format!("{check} 1"), 65, &["next has 1 nodes", "--ranks has 2"]);
}

#[test]
fn decoded_input_bypasses_format_detection() {
    let sandbox = Sandbox::with("g", "source\ttarget\n#a\tb,c\nlone\n");
    assert_eq!(sandbox.out("pr-init --decoded < g | cut -f1"), "source\ntarget\n#a\nb,c\nlone\n");
    sandbox.assert_fails_with("printf 'a\\tb\\tc\\n' | deg2-map1 --decoded", 65, &["--decoded expects"]);
    sandbox.assert_fails_with("deg2-map1 --decoded --header < g", 2, &["cannot be used with"]);
}
