//! `hoprank recommend` and `hoprank evaluate`.

use std::collections::HashSet;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::json;

use crate::graphs::{self, Edge};
use crate::library;
use crate::reference::{Recommend, assert_same_rows};
use crate::sandbox::Sandbox;

const SCORES: [&str; 5] = ["mutual", "jaccard", "adamic-adar", "resource-allocation", "walk"];

/// Runs random options with `score` in the library and on a random plan, against the reference.
fn check(seed: u64, score: &'static str, graph: fn(&mut Rng) -> Vec<Edge>) {
    let rng = &mut Rng::with_seed(seed);
    let edges = graph(rng);
    let (sandbox, nodes) = (Sandbox::with("g", graphs::tsv(&edges)), graphs::nodes(&edges));
    let bipartite = if score == "walk" { "items" } else { "similar" };
    let mut job = Recommend {
        score,
        follows: ["friends", "friends", "mutual", "directed", bipartite][rng.usize(..5)],
        via: [1, 4, 30, 300][rng.usize(..4)],
        fill: rng.u8(..3) == 0,
        min_mutual: [1, 1, 2][rng.usize(..3)],
        explain: rng.usize(..4),
        ..Recommend::plain([1, 3, 10, 40][rng.usize(..4)])
    };
    let mut options = format!(
        "--score {score} --{} {} --top {} --min-mutual {} --explain {}",
        if job.follows == bipartite { "bipartite" } else { "follows" },
        job.follows,
        job.top,
        job.min_mutual,
        job.explain
    );
    options.extend((score == "walk").then(|| format!(" --via {}", job.via)));
    options.extend(job.fill.then_some(" --fill popular"));
    if rng.u8(..3) == 0 {
        let users = job.users.insert(rng.choose_multiple(nodes.clone(), 1 + nodes.len() / 2));
        users.extend([edges[0].0.clone(), edges[0].1.clone(), "424242".into()]);
        sandbox.write("users", users.join("\n"));
        options += " --users users";
    }
    // Barring the likeliest candidates is what strains a shortlist.
    let likely = Recommend { users: None, ..job.clone() }.rows(&edges);
    let pair = |row: &str| row.split('\t').map(String::from).next_tuple::<Edge>().unwrap();
    if rng.u8(..3) == 0 {
        job.shown = likely.lines().filter(|_| rng.u8(..3) == 0).map(pair).collect();
        sandbox.write("shown", graphs::tsv(&job.shown));
        options += " --shown shown";
    }
    if rng.bool() {
        job.excluded = likely.lines().filter(|_| rng.u8(..3) == 0).map(pair).collect();
        job.banned = job.excluded.iter().take(2).map(|pair| pair.1.clone()).collect();
        // Alone, a pair of integers against a graph of words is refused as ambiguous.
        let unknown = if job.excluded.is_empty() { "" } else { "424242\t424243\n" };
        sandbox.write("excluded", graphs::tsv(&job.excluded) + unknown + &job.banned.join("\n"));
        options += " --exclude excluded";
    }
    let from_library = library::run_recommend(&edges, &job, rng.usize(1..5));
    assert_same_rows(&from_library, &job.rows(&edges), &format!("seed {seed}: {options}"));
    let from_launcher = sandbox.out(&format!("hoprank recommend g {options} {}", graphs::any_plan(rng)));
    // The launcher may print a score in another notation.
    let normalize = |line: &str| {
        let mut fields = line.split('\t').map(String::from).collect_vec();
        fields[2] = fields[2].parse::<f64>().unwrap().to_string();
        fields.join("\t")
    };
    assert!(
        from_launcher.lines().map(normalize).eq(from_library.lines()),
        "seed {seed}: {options} depends on the plan"
    );
}

#[test]
fn small_graphs_match_the_reference_with_any_options_and_plan() {
    (0..100).for_each(|seed| check(seed, SCORES[seed as usize % 5], graphs::small));
}

#[test]
fn graphs_with_hubs_match_the_reference_with_any_options_and_plan() {
    (0..40).for_each(|seed| check(seed, SCORES[seed as usize % 5], graphs::with_hubs));
}

#[test]
fn graphs_with_celebrities_match_the_reference_with_any_options_and_plan() {
    (0..20).for_each(|seed| check(seed, SCORES[seed as usize % 5], graphs::with_celebrities));
}

#[test]
fn top_all_lists_every_candidate() {
    let edges = graphs::with_hubs(&mut Rng::with_seed(7));
    let (sandbox, expected) = (Sandbox::with("g", graphs::tsv(&edges)), Recommend::plain(usize::MAX).rows(&edges));
    for plan in ["", "--blocks 3 --memory 16M"] {
        assert!(sandbox.out(&format!("hoprank recommend g --top all {plan}")) == expected, "{plan}");
    }
}

/// Visiting its 10^10 pairs would take this test hours.
#[test]
fn a_star_is_exact_for_every_score() {
    const LEAVES: u32 = 100_000;
    let sandbox = Sandbox::with("g", (1..=LEAVES).map(|leaf| format!("0,{leaf}\n")).collect::<String>());
    let values = [1.0, 1.0, 1.0 / f64::from(LEAVES).ln(), 1.0 / f64::from(LEAVES)];
    for ((score, value), blocks) in SCORES.into_iter().zip(values).cartesian_product([1, 4]) {
        let rows = |user: u32| {
            (1..=3).filter(move |&leaf| leaf != user).take(2).map(move |leaf| format!("{user}\t{leaf}\t{value}\n"))
        };
        let got = sandbox.out(&format!("hoprank recommend g --top 2 --score {score} --blocks {blocks}"));
        assert_same_rows(&got, &(1..=LEAVES).flat_map(rows).collect::<String>(), score);
    }
}

#[test]
fn sums_that_are_equal_tie_by_id() {
    // 1 is met through friends with 2, 3 and 6 friends; 2 and 0 each through two with 2.
    let mut text = String::new();
    for (friend, (candidate, friends)) in
        [(1, 2), (1, 3), (1, 6), (2, 2), (2, 2), (0, 2), (0, 2)].into_iter().enumerate()
    {
        text += &format!("me,f{friend}\nf{friend},{candidate}\n");
        text.extend((2..friends).map(|other| format!("f{friend},x{friend}-{other}\n")));
    }
    let rows =
        Sandbox::with("g", text).out("hoprank recommend g --score resource-allocation --top 3 --users <(echo me)");
    assert_eq!(rows, "me\t0\t1.0\nme\t1\t1.0\nme\t2\t1.0\n");
}

#[test]
fn unknown_users_are_counted_but_cannot_be_all() {
    let sandbox = Sandbox::with("g", "a,m\nm,b\n");
    for blocks in [1, 2] {
        let run = format!("hoprank recommend g --blocks {blocks} --stats stats --users");
        assert_eq!(sandbox.out(&format!("{run} <(printf 'a\\nnew\\n')")), "a\tb\t1\n");
        assert_eq!(sandbox.json("stats")["unknown_users"], 1);
        sandbox.assert_fails_with(&format!("{run} <(echo new)"), 65, &["none of these users"]);
    }
}

#[test]
fn evaluate_finds_the_hidden_edges_of_cliques() {
    // Inside a clique every non-friend is a hidden friend, and there are no other candidates.
    let clique = |first: u32| (first..first + 20).array_combinations().map(|[a, b]| format!("{a},{b}\n"));
    let sandbox = Sandbox::with("g", (0..10).flat_map(|index| clique(index * 20)).collect::<String>());
    let table = sandbox.out("hoprank evaluate g --top 20");
    assert_eq!(
        table.lines().map(|row| row.split('\t').next().unwrap()).collect_vec(),
        [&SCORES[..], &["popular"]].concat()
    );
    assert!(table.lines().take(5).all(|row| row.ends_with("\t1.000000")), "{table}");
    let table = sandbox.out("hoprank evaluate g --top 1");
    assert!(
        table.lines().take(5).all(|row| row.split('\t').nth(1) == Some("1.000000") && !row.ends_with("1.000000")),
        "{table}"
    );
}

#[test]
fn evaluate_depends_on_the_seed_but_not_on_the_plan() {
    let sandbox = Sandbox::with("g", graphs::tsv(&graphs::crawl(3, 1000, 9000)));
    for follows in ["friends", "mutual", "directed"] {
        let table = |options: &str| sandbox.out(&format!("hoprank evaluate g --follows {follows} {options}"));
        assert_eq!(table("--seed 5"), table("--seed 5 --blocks 4 --threads 1"));
        assert_ne!(table("--seed 5"), table("--seed 6"));
    }
}

#[test]
fn evaluate_against_later_links_counts_what_the_reference_finds() {
    let (all, rng) = (graphs::crawl(6, 300, 2500), &mut Rng::with_seed(6));
    let (edges, later): (Vec<Edge>, Vec<Edge>) = all.into_iter().partition(|_| rng.u8(..5) > 0);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    sandbox.write("later", graphs::tsv(&later) + "1\t424242\n");
    for (follows, plan) in [("friends", ""), ("directed", "--blocks 3"), ("friends", "--blocks 2")] {
        let ways = |(a, b): &Edge| {
            [(a.clone(), b.clone()), (b.clone(), a.clone())].into_iter().take(1 + usize::from(follows == "friends"))
        };
        let (known, nodes): (HashSet<Edge>, _) = (edges.iter().flat_map(ways).collect(), graphs::nodes(&edges));
        let is_new = |link: &Edge| {
            link.0 != link.1 && !known.contains(link) && nodes.contains(&link.0) && nodes.contains(&link.1)
        };
        let sought: HashSet<Edge> = later.iter().flat_map(ways).filter(is_new).collect();
        let users = sought.iter().map(|link| link.0.clone()).unique().collect_vec();
        sandbox
            .out(&format!("hoprank evaluate g --test later --top 3 --via 5 --follows {follows} {plan} --stats stats"));
        let stats = sandbox.json("stats");
        for (score, got) in SCORES.into_iter().chain(["popular"]).zip_eq(stats["scores"].as_array().unwrap()) {
            let job = Recommend {
                score,
                follows,
                via: 5,
                fill: score == "popular",
                users: Some(users.clone()),
                ..Recommend::plain(3)
            };
            let rows: Vec<Edge> =
                job.rows(&edges).lines().map(|row| row.split('\t').map(String::from).next_tuple().unwrap()).collect();
            let hits = rows.iter().filter(|row| sought.contains(row)).count() as f64;
            let (tested, served) = (users.len() as f64, rows.iter().unique_by(|row| &row.0).count() as f64);
            let expected = json!({ "score": score, "precision": hits / (3.0 * tested), "recall": hits / sought.len() as f64, "coverage": served / tested });
            assert_eq!(*got, expected, "{follows} {plan}");
        }
    }
}

#[test]
fn the_summary_counts_the_users_who_got_nothing() {
    let sandbox = Sandbox::with("g", "a,m\nm,b\n");
    for blocks in [1, 2] {
        sandbox.out(&format!("hoprank recommend g --blocks {blocks} 2> log"));
        assert!(sandbox.read("log").contains("1 user with no suggestion"));
        let run =
            format!("hoprank recommend g --blocks {blocks} --fill popular --top 1 --stats stats --users <(echo new)");
        assert_eq!(sandbox.out(&run), "new\tm\t0\n");
        let counts = ["unknown_users", "users_with_only_popular", "users_without_suggestions"];
        assert_eq!(counts.map(|key| sandbox.json("stats")[key].clone()), [1, 1, 0]);
    }
}

#[test]
fn users_and_items_are_found_by_name_and_only_items_are_named() {
    let sandbox = Sandbox::with("g", "movieId,stars,userId,when\n1,5,1,99\n2,4,1,98\n1,3,2,97\n");
    sandbox.write("names", "1\tUp\n2\tHer\n");
    for blocks in [1, 2] {
        let run = |result: &str| {
            sandbox
                .out(&format!("hoprank recommend g --names names --explain 1 --blocks {blocks} --bipartite {result}"))
        };
        assert_eq!(run("items"), "2\tHer\t0.25\t1\n");
        assert_eq!(run("similar"), "Up\tHer\t1\t1\nHer\tUp\t1\t1\n");
    }
    sandbox.assert_fails_with("hoprank recommend g --bipartite items --score jaccard", 2, &["only --score walk"]);
    sandbox.assert_fails_with("hoprank recommend g --bipartite items --without <(echo 1)", 2, &["a user or an item"]);
}

#[test]
fn a_result_in_any_format_is_not_shown_again() {
    let edges = graphs::crawl(7, 100, 600);
    let sandbox = Sandbox::with("g", graphs::tsv(&edges));
    let first = Recommend::plain(2).rows(&edges);
    let shown = first.lines().map(|row| row.split('\t').map(String::from).next_tuple().unwrap()).collect();
    let expected = Recommend { shown, ..Recommend::plain(2) }.rows(&edges);
    for out in ["out", "out.csv", "out.jsonl.gz", "out.parquet"] {
        sandbox.out(&format!("hoprank recommend g --top 2 --explain 3 -o {out}"));
        assert!(sandbox.out(&format!("hoprank recommend g --top 2 --shown {out}")) == expected, "{out}");
    }
}
