//! `hoprank degrees`.

use fastrand::Rng;
use hoprank::graph::Graph;
use hoprank::jobs::degrees::Options;
use itertools::Itertools;

use crate::sandbox::Sandbox;
use crate::{graphs, library, reference};

#[test]
fn random_searches_match_the_reference_with_any_plan() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let edges = if seed % 10 == 0 { graphs::crawl(seed, 1500, 4000) } else { graphs::small(rng) };
        let (count, directed, paths, limit) = (rng.usize(1..5), rng.bool(), rng.bool(), rng.usize(1..4));
        let sources = rng.choose_multiple(graphs::nodes(&edges), count);
        let (option, wanted) =
            [("--degree", limit..=limit), ("--within", 1..=limit), ("", 1..=usize::MAX)][rng.usize(..3)].clone();
        let flags = [
            (directed, "--directed".into()),
            (paths, "--paths".into()),
            (!option.is_empty(), format!("{option} {limit}")),
        ];
        let flags = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).join(" ");
        let command = format!("hoprank degrees g --from {} {flags} {}", sources.join(" "), graphs::any_plan(rng));

        let rows = reference::degrees(&edges, &sources, directed).into_iter().filter(|row| wanted.contains(&row.0));
        let got = Sandbox::with("g", graphs::tsv(&edges)).out(&command);
        assert_eq!(got, reference::degree_rows(rows, paths), "seed {seed}: {command}");

        let graph = Graph::from_edges(&edges, &[], &[]).unwrap();
        let [degree, within] = ["--degree", "--within"].map(|name| (name == option).then_some(limit as u32));
        let sources = library::find_nodes(&graph, &sources);
        let options = Options { sources, degree, within, directed, paths, ..Options::default() };
        assert_eq!(library::run_degrees(&graph, &options), got, "seed {seed}: {options:?}");
    }
}

#[test]
fn nearest_sources_targets_and_hubs_match_the_reference_with_any_plan() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let edges = if seed % 3 == 0 { graphs::crawl(seed, 300, 600) } else { graphs::small(rng) };
        let (sandbox, directed, nearest) = (Sandbox::with("g", graphs::tsv(&edges)), rng.bool(), rng.bool());
        let [sources, targets] =
            [rng.usize(1..6), rng.usize(..3) * 3].map(|count| rng.choose_multiple(graphs::nodes(&edges), count));
        let (max_links, within) = ([2, 4, 7, 999][rng.usize(..4)], [2, 5, 999][rng.usize(..3)]);
        sandbox.write("sources", sources.join("\n") + "\n424242\n");
        let mut options = format!("--from-file sources --paths --max-links {max_links} --within {within}");
        options
            .extend([(directed, " --directed"), (nearest, " --nearest")].into_iter().filter(|it| it.0).map(|it| it.1));
        options.extend(targets.iter().map(|target| format!(" --to={target}")));

        let mut rows = reference::degrees_avoiding_hubs(&edges, &sources, directed, max_links);
        let least = rows
            .iter()
            .map(|(degree, path)| (path[*degree], (*degree, reference::id(path[0]))))
            .into_grouping_map()
            .min();
        rows.retain(|(degree, path)| {
            let node = path[*degree];
            let is_nearest =
                least[node] == (*degree, reference::id(path[0])) && !sources.iter().any(|source| source == node);
            *degree <= within
                && (is_nearest || !nearest)
                && (targets.is_empty() || targets.iter().any(|target| target == node))
        });
        let got = sandbox.out(&format!("hoprank degrees g {options} {}", graphs::any_plan(rng)));
        assert_eq!(got, reference::degree_rows(rows, true), "seed {seed}: {options}");

        let graph = Graph::from_edges(&edges, &[], &[]).unwrap();
        let options = Options {
            sources: library::find_nodes(&graph, &sources),
            targets: (!targets.is_empty()).then(|| library::find_nodes(&graph, &targets)),
            nearest,
            degree: None,
            within: Some(within as u32),
            max_links: Some(max_links as u32),
            directed,
            paths: true,
        };
        assert_eq!(library::run_degrees(&graph, &options), got, "seed {seed}: {options:?}");
    }
}

#[test]
fn many_sources_are_merged_in_order_in_little_memory() {
    // On a ring, the node between two sources goes to the lower one, and each other to the one beside it.
    const NODES: usize = 200_000;
    let sandbox =
        Sandbox::with("g", (0..NODES).map(|node| format!("{node} {}\n", (node + 1) % NODES)).collect::<String>());
    sandbox.write("sources", (0..NODES).step_by(4).join("\n"));
    let rows = |source: usize| {
        let mut rows = vec![(1, source + 1), (1, (source + NODES - 1) % NODES)];
        rows.extend(
            (source + 4 < NODES).then_some((2, source + 2)).into_iter().chain((source == 0).then_some((2, NODES - 2))),
        );
        rows.into_iter().sorted().map(move |(degree, node)| format!("{source}\t{node}\t{degree}\n"))
    };
    let expected: String = (0..NODES).step_by(4).flat_map(rows).collect();
    for plan in ["", "--memory 16M"] {
        assert!(sandbox.out(&format!("hoprank degrees g --from-file sources --nearest {plan}")) == expected, "{plan}");
    }
}

#[test]
fn the_summary_counts_what_was_not_found() {
    let sandbox = Sandbox::with("g", "a,b\nb,c\nc,d\nq,r\n");
    for blocks in [1, 2] {
        let run = format!("hoprank degrees g --no-header --blocks {blocks} --stats stats");
        assert_eq!(sandbox.out(&format!("{run} --from-file <(printf 'a\\nzz') --to b r y 2> log")), "a\tb\t1\n");
        assert!(sandbox.read("log").contains("2 targets not reached"));
        assert_eq!(["unknown_sources", "unknown_targets"].map(|key| sandbox.json("stats")[key].clone()), [1, 1]);
        sandbox.assert_fails_with(&format!("{run} --from-file <(echo zz)"), 65, &["none of these sources"]);
    }
}

#[test]
fn the_search_stops_at_its_limit_or_at_an_empty_frontier() {
    let sandbox = Sandbox::with("g", "a,b\nb,c\nc,d\n");
    for (limit, supersteps) in [("--within 2", 2), ("--to c", 2), ("--degree 1000", 4)] {
        sandbox.out(&format!("hoprank degrees g --from a {limit} --blocks 2 --stats stats"));
        assert_eq!(sandbox.json("stats")["supersteps"], supersteps);
    }
}

#[test]
fn a_wide_frontier_keeps_its_order_and_its_paths() {
    let sandbox = Sandbox::with("g", (1..=40_000).rev().map(|leaf| format!("hub,{leaf}\n")).collect::<String>());
    let rows: String = (2..=40_000).map(|leaf| format!("1\t{leaf}\t2\t1\thub\t{leaf}\n")).collect();
    for plan in ["", "--blocks 3 --memory 24M"] {
        assert!(sandbox.out(&format!("hoprank degrees g --from 1 --degree 2 --paths {plan}")) == rows, "{plan}");
    }
}
