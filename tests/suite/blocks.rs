//! What only runs in blocks meet: tiles, extra rounds, very many blocks, and other people's `sort`.

use std::fmt::Write;

use fastrand::Rng;
use itertools::Itertools;

use crate::graphs::{self, Edge};
use crate::reference::{self, PageRank, Recommend, assert_same_rows};
use crate::resume::finished_rounds;
use crate::sandbox::Sandbox;

/// 60,000 users with three friends each. Five of them also know a tenth of everybody.
fn crowd() -> Vec<Edge> {
    const USERS: usize = 60_000;
    let mut rng = Rng::with_seed(3);
    let mut edges = (0..3 * USERS).map(|link| (link % USERS, rng.usize(..USERS))).collect_vec();
    edges.extend((0..USERS / 2).map(|link| (link % 5 * 12_000, rng.usize(..USERS))));
    edges.into_iter().map(|(a, b)| (a.to_string(), b.to_string())).collect()
}

#[test]
fn tiles_give_the_reference_rows_whether_the_best_are_carried_or_merged() {
    let edges = crowd();
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    let users = (0..60_000).step_by(1499).map(|user| user.to_string()).collect_vec();
    sandbox.write("users", users.join("\n"));
    for (score, top) in
        [("mutual", 10), ("jaccard", 3), ("adamic-adar", 10), ("mutual", 10_000), ("walk", 5), ("walk", 10_000)]
    {
        let job =
            Recommend { score, explain: 2, via: 3, fill: true, users: Some(users.clone()), ..Recommend::plain(top) };
        let options = format!("--score {score} --top {top} --explain 2 --users users --fill popular");
        let options = options + if score == "walk" { " --via 3" } else { "" };
        let rows = sandbox.out(&format!("hoprank recommend g {options} --memory 16M 2> log"));
        assert_same_rows(&rows, &job.rows(&edges), &options);
        assert_eq!(
            finished_rounds(&sandbox.read("log")).contains(&"merging each user's suggestions"),
            top == 10_000,
            "{options}"
        );
    }
}

#[test]
fn users_who_all_know_the_same_hubs_need_little_memory_and_disk() {
    const USERS: usize = 60_000;
    let (mut text, mut expected) = (String::new(), String::new());
    for (hub, user) in (0..10).cartesian_product(10..USERS) {
        writeln!(text, "{hub}\t{user}").unwrap();
    }
    for user in 0..USERS {
        let (first, mutual) = if user < 10 { (0, USERS - 10) } else { (10, 10) };
        writeln!(expected, "{user}\t{}\t{mutual}", first + usize::from(user == first)).unwrap();
    }
    let sandbox = Sandbox::with("g", &text);
    assert!(sandbox.out("hoprank recommend g --top 1 --memory 16M --stats stats") == expected);
    let stats = sandbox.json("stats");
    assert!(stats["blocks"].as_u64().unwrap() > 1);
    assert!((1..10 * text.len() as u64).contains(&stats["disk_bytes"].as_u64().unwrap()), "{stats}");
}

#[test]
fn equal_ranks_are_cut_by_one_more_round_and_stay_in_id_order() {
    const NODES: usize = 150_000;
    let ring: String = (0..NODES).map(|node| format!("{node}\t{}\n", (node + 1) % NODES)).collect();
    let sandbox = Sandbox::with("g", ring);
    let ranks = reference::parse_ranks(&sandbox.out("hoprank pagerank g --blocks 4 --iterations 2 2> log"));
    assert!(finished_rounds(&sandbox.read("log")).contains(&"sampling the equal ranks"));
    assert!(ranks.len() == NODES && ranks.is_sorted_by_key(|(node, rank)| (-rank, reference::id(node))));
    assert!(ranks.iter().all(|(_, rank)| (rank * NODES as f64 - 1.0).abs() < 1e-9));
}

#[test]
fn empty_blocks_cost_nothing() {
    let edges = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")].map(|(a, b)| (a.to_owned(), b.to_owned()));
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    let run = |job: &str| {
        let rows = sandbox.out(&format!("hoprank {job} --no-header --blocks 10000 --stats stats"));
        assert!((1..100_000).contains(&sandbox.json("stats")["shuffled_bytes"].as_u64().unwrap()), "{job}");
        rows
    };
    assert!(reference::distance(&run("pagerank g --partition hash"), &PageRank::plain().ranks(&edges)) < 1e-6);
    assert_eq!(run("recommend g"), Recommend::plain(10).rows(&edges));
    assert_eq!(run("degrees g --from a"), "a\tb\t1\na\tc\t1\na\td\t2\n");
    sandbox.assert_fails_with("hoprank degrees g --no-header --from a zz --blocks 10000", 65, &["\"zz\""]);
}

#[test]
fn rows_that_are_found_do_not_cross_the_shuffle_again() {
    let shuffled = |tail: usize| {
        let star = (1000..21_000).map(|leaf| format!("0\t{leaf}\n"));
        let chain = (0..tail).map(|node| format!("{node}\t{}\n", node + 1));
        let sandbox = Sandbox::with("g", star.chain(chain).collect::<String>());
        sandbox.out("hoprank degrees g --from 0 --paths --blocks 3 --stats stats -o out");
        sandbox.json("stats")["shuffled_bytes"].as_u64().unwrap()
    };
    let (short, long) = (shuffled(2), shuffled(40));
    assert!(long < short + short / 2, "{short} bytes in 3 steps, and {long} in 41");
}

#[test]
#[ignore = "needs BusyBox and uutils"]
fn any_sort_will_do() {
    let edges = graphs::crawl(9, 40_000, 400_000);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    let jobs = ["pagerank g", "recommend g --explain 2", "degrees g --from 0 --paths"];
    let run = || jobs.map(|job| sandbox.out(&format!("hoprank {job} --memory 16M --blocks 4")));
    let with_gnu = run();
    for sort in ["busybox sort", "coreutils sort"] {
        sandbox.shim("sort", &format!("echo {sort} > \"$HERE/used\"; exec {sort} \"$@\""));
        assert!(run() == with_gnu, "{sort}");
        assert_eq!(sandbox.read("used").trim(), sort);
    }
}

#[test]
fn sort_meets_no_long_line_however_long_the_ids() {
    // In a ring all ranks tie, so the order rests on IDs that differ only at their ends.
    let id = |node: usize| format!("{}{:04}", "x".repeat(6000), node * 7 % 600);
    let edges = (0..600).map(|node| (id(node), id(node + 1))).collect_vec();
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    sandbox.shim("sort", r#"tee -a "$HERE/shuffled" | real "$@""#);
    let ranks = sandbox.out("hoprank pagerank g --blocks 3 --partition hash --iterations 1 --memory 16M");
    let ranks = reference::parse_ranks(&ranks);
    assert!(ranks.len() == 600 && ranks.is_sorted_by_key(|(node, rank)| (-rank, node)));
    assert!(sandbox.out("hoprank recommend g --blocks 3") == Recommend::plain(10).rows(&edges));
    let longest = sandbox.read("shuffled").split_inclusive('\n').map(str::len).max().unwrap();
    assert!((4000..=4096).contains(&longest), "{longest}");
}
