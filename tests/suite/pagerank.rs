//! `hoprank pagerank`.

use fastrand::Rng;
use itertools::Itertools;

use crate::graphs::{self, Edge};
use crate::library;
use crate::reference::{self, PageRank, Ranks, distance, parse_ranks};
use crate::sandbox::Sandbox;

/// Runs `options`, and checks the order, the sum and the bound. Returns the supersteps.
#[track_caller]
fn check(sandbox: &Sandbox, options: &str, expected: &Ranks, tolerance: f64) -> u64 {
    let text = sandbox.out(&format!("hoprank pagerank g --stats stats {options}"));
    let (ranks, stats) = (parse_ranks(&text), sandbox.json("stats"));
    assert!(ranks.is_sorted_by_key(|(node, rank)| (-rank, reference::id(node))), "{options}");
    assert!(ranks.iter().all(|(_, rank)| rank.is_sign_positive()), "{options}");
    assert!((ranks.iter().map(|row| row.1).sum::<f64>() - 1.0).abs() < 1e-12, "{options}");
    let (error, bound) = (distance(&text, expected), stats["error_bound"].as_f64().unwrap());
    assert!(error <= tolerance && error <= bound + 1e-14, "{options}: off by {error}, with a bound of {bound}");
    assert!(bound <= tolerance || options.contains("--iterations"), "{options}");
    stats["supersteps"].as_u64().unwrap()
}

fn valued(rows: &Ranks) -> String {
    rows.iter().sorted_by_key(|row| row.0).map(|(node, value)| format!("{node}\t{value}\n")).collect()
}

#[test]
fn random_graphs_match_the_reference_with_any_options_and_plan() {
    for seed in 0..70 {
        let rng = &mut Rng::with_seed(seed);
        let edges = graphs::small(rng);
        let (sandbox, nodes) = (Sandbox::with("g", graphs::tsv(&edges)), graphs::nodes(&edges));
        let mut job = PageRank {
            damping: [0.85, 0.85, 0.5, 0.0][rng.usize(..4)],
            undirected: rng.u8(..4) == 0,
            ..PageRank::plain()
        };
        let partition = ["range", "hash"][rng.usize(..2)];
        let mut options = format!("--damping {} --partition {partition} {}", job.damping, graphs::any_plan(rng));
        options += if job.undirected { " --undirected" } else { "" };
        if rng.u8(..3) == 0 {
            job.weights = edges.iter().map(|_| f64::from(rng.u8(..5)) / 2.0).collect();
            sandbox.write(
                "g",
                edges.iter().zip(&job.weights).map(|((a, b), w)| format!("{a}\t{b}\t{w}\n")).collect::<String>(),
            );
            options += " --weight 3";
        }
        if rng.u8(..3) == 0 {
            job.extra_nodes = vec!["424242".into(), nodes[0].clone()];
            sandbox.write("nodes", job.extra_nodes.join("\n"));
            options += " --nodes nodes";
        }
        if rng.u8(..3) == 0 {
            let count = rng.usize(1..4);
            job.seeds =
                rng.choose_multiple(nodes.clone(), count).into_iter().map(|node| (node, rng.u8(1..9).into())).collect();
            sandbox.write("seeds", valued(&job.seeds));
            options += " --personalize seeds";
        }
        let tolerance = [1e-3, 1e-7, 1e-12][rng.usize(..3)];
        let solver = hoprank::kernels::pagerank::Options { damping: job.damping, tolerance, ..Default::default() };
        assert!(distance(&library::run_pagerank(&edges, &job, solver), &job.ranks(&edges)) <= tolerance, "seed {seed}");
        if rng.u8(..4) == 0 {
            job.iterations = rng.usize(1..6);
            options += &format!(" --iterations {}", job.iterations);
            assert_eq!(check(&sandbox, &options, &job.ranks(&edges), 1e-14), job.iterations as u64, "seed {seed}");
            continue;
        }
        if rng.u8(..3) == 0 {
            let old = nodes.iter().skip(2).cloned().chain(["777777".into()]).map(|node| (node, rng.f64()));
            sandbox.write("old", valued(&old.collect()));
            options += " --warm-start old";
        }
        check(&sandbox, &format!("{options} --tolerance {tolerance}"), &job.ranks(&edges), tolerance);
    }
}

#[test]
fn a_star_has_its_closed_form() {
    // n leaves link to a dangling hub: leaf = 1 / (n + 1 + c·n), and hub = (1 + c·n)·leaf.
    let leaves = 50_000;
    let sandbox = Sandbox::with("g", (1..=leaves).map(|leaf| format!("{leaf},0\n")).collect::<String>());
    let leaf = 1.0 / (f64::from(leaves) * 1.85 + 1.0);
    let mut expected: Ranks = (1..=leaves).map(|node| (node.to_string(), leaf)).collect();
    expected.insert("0".into(), (1.0 + 0.85 * f64::from(leaves)) * leaf);
    for plan in ["", "--blocks 5", "--blocks 5 --partition hash"] {
        let text = sandbox.out(&format!("hoprank pagerank g --tolerance 1e-12 {plan}"));
        assert!(distance(&text, &expected) < 1e-12, "{plan}");
        assert!(parse_ranks(&text).iter().map(|row| row.0.parse::<u32>().unwrap()).eq(0..=leaves), "{plan}");
        assert_eq!(sandbox.out(&format!("hoprank pagerank g --top 3 {plan} | cut -f1")), "0\n1\n2\n");
    }
}

/// A plain sum of this many terms of 0.1 has a relative error above 1e-12.
#[test]
fn long_sums_of_weights_reach_a_tight_tolerance() {
    const COUNT: usize = 200_000;
    let format_rows = |row: fn(usize) -> String| (1..=COUNT).map(row).collect::<String>();
    let build_star_ranks = |hub_rank: f64| -> Ranks {
        let get_rank = |node| if node == 0 { hub_rank } else { (1.0 - hub_rank) / COUNT as f64 };
        (0..=COUNT).map(|node| (node.to_string(), get_rank(node))).collect()
    };
    let (damping, node_count) = (0.85, COUNT as f64 + 1.0);
    // The leaves link back: hub = c·(1 - hub) + (1 - c)·v, where v is the hub's teleport probability.
    let star = build_star_ranks((damping + (1.0 - damping) / node_count) / (1.0 + damping));
    // The leaves are dangling: hub = (1 - c·hub)·v.
    let dangling_star = build_star_ranks(1.0 / (node_count + damping));
    // The repeats of 0→1 weigh as much as the one edge 0→2, so this is a dangling star of three nodes.
    let hub_rank = 1.0 / (3.0 + damping);
    let fork = Ranks::from(
        [("0", hub_rank), ("1", (1.0 - hub_rank) / 2.0), ("2", (1.0 - hub_rank) / 2.0)]
            .map(|(node, rank)| (node.to_owned(), rank)),
    );
    let cases = [
        (format_rows(|leaf| format!("0\t{leaf}\t0.1\n{leaf}\t0\t0.1\n")), "", &star),
        (format_rows(|leaf| format!("0\t{leaf}\t0.1\n")), "", &dangling_star),
        (format_rows(|leaf| format!("0\t{leaf}\t1\n{leaf}\t0\t1\n")), "--personalize seeds", &star),
        (format_rows(|_| "0\t1\t0.1\n".into()) + &format!("0\t2\t{}\n", COUNT / 10), "", &fork),
    ];
    let sandbox = Sandbox::with("seeds", format_rows(|leaf| format!("{leaf}\t0.1\n")) + "0\t0.1\n");
    for (index, (graph, options, expected)) in cases.into_iter().enumerate() {
        sandbox.write("g", graph);
        for blocks in [1, 2] {
            let command = format!("hoprank pagerank g --weight 3 --tolerance 1e-13 --blocks {blocks} {options}");
            let error = distance(&sandbox.out(&command), expected);
            assert!(error <= 1e-13, "case {index} in {blocks} blocks has an error of {error}");
        }
    }
}

/// A cycle's modes all decay at the damping factor's pace, and no blend of a few steps cancels them. It runs against
/// the order of the sweeps, and under a hash every link leaves its block.
#[test]
fn a_graph_that_defeats_the_acceleration_still_converges() {
    let length = 300;
    let cycle: Vec<Edge> = (0..length).map(|node| (((node + 1) % length).to_string(), node.to_string())).collect();
    let sandbox = Sandbox::with("g", graphs::tsv(&cycle));
    sandbox.write("seeds", "0\n");
    let rank = |node: i32| 0.1 * 0.9f64.powi((length - node) % length) / (1.0 - 0.9f64.powi(length));
    let expected = (0..length).map(|node| (node.to_string(), rank(node))).collect();
    for plan in ["", "--blocks 7 --partition hash"] {
        check(&sandbox, &format!("--damping 0.9 --personalize seeds {plan}"), &expected, 1e-6);
    }
}

#[test]
fn the_bytes_depend_on_neither_the_threads_nor_the_order_of_lines() {
    let mut edges = graphs::crawl(2, 40_000, 300_000);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    Rng::with_seed(1).shuffle(&mut edges);
    sandbox.write("shuffled", graphs::tsv(&edges));
    let expected = PageRank { iterations: 120, ..PageRank::plain() }.ranks(&edges);
    for blocks in [1, 3] {
        let run = |rest: &str| sandbox.out(&format!("hoprank pagerank --blocks {blocks} {rest}"));
        let ranks = run("g --threads 1");
        assert!(distance(&ranks, &expected) < 1e-6);
        assert!(ranks == run("g --threads 5") && ranks == run("shuffled --threads 2"), "{blocks} blocks");
    }
}

#[test]
fn ranges_and_a_warm_start_both_save_supersteps() {
    let mut edges = graphs::crawl(4, 5000, 30_000);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    sandbox.out("hoprank pagerank g -o yesterday");
    edges[0].1 = "5000".into();
    sandbox.write("g", graphs::tsv(&edges));
    let expected = PageRank::plain().ranks(&edges);
    let steps = |options: &str| check(&sandbox, options, &expected, 1e-6);
    assert!(steps("--blocks 8") < steps("--blocks 8 --partition hash"));
    assert!(steps("--blocks 8 --partition hash --warm-start yesterday") < steps("--blocks 8 --partition hash"));
    assert!(steps("--warm-start yesterday") < steps(""));
}

#[test]
fn bad_tolerances_weights_and_seeds_are_refused() {
    let sandbox = Sandbox::with("g", "a,b\n");
    sandbox.assert_fails_with("hoprank pagerank g --damping 0.99 --tolerance 1e-14", 2, &["rounding"]);
    for weight in ["-1", "inf", "NaN", "heavy", "\"1,234\""] {
        sandbox.write("w", format!("source,target,weight\na,b,1\nb,a,{weight}\n"));
        sandbox.assert_fails_with("hoprank pagerank w --weight weight", 65, &["w, line 3", "weight"]);
    }
    sandbox.assert_fails_with(
        "printf 'a,b,1e308\\na,c,1e308\\n' | hoprank pagerank - --weight 3",
        65,
        &["weights add up"],
    );
    for blocks in [1, 2] {
        sandbox.assert_fails_with(
            &format!("hoprank pagerank g --blocks {blocks} --personalize <(printf 'a\\t0\\n')"),
            65,
            &["positive"],
        );
        sandbox.assert_fails_with(
            &format!("hoprank pagerank g --blocks {blocks} --personalize <(echo zed)"),
            65,
            &["zed"],
        );
    }
}
