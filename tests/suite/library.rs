//! The jobs as library calls. The property tests of each job use the helpers here.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clap::ValueEnum;
use fastrand::Rng;
use hoprank::graph::Graph;
use hoprank::jobs::recommend::{Fill, Follows, TestEdges};
use hoprank::jobs::{Context, Stats, degrees, pagerank, recommend};
use hoprank::{Cause, LoadOptions};
use itertools::Itertools;

use crate::graphs::{self, Edge};
use crate::reference;
use crate::sandbox::Sandbox;

fn get_id(graph: &Graph, node: u32) -> String {
    String::from_utf8_lossy(graph.names.get(node)).into()
}

pub fn find_nodes(graph: &Graph, ids: &[String]) -> Vec<u32> {
    ids.iter().filter_map(|id| graph.node(id)).collect()
}

/// Returns the rows of the library's `recommend` as TSV.
pub fn run_recommend(edges: &[Edge], job: &reference::Recommend, threads: usize) -> String {
    let graph = &Graph::from_edges(edges, &[], job.users.as_deref().filter(|_| job.fill).unwrap_or_default()).unwrap();
    let find_pairs =
        |pairs: &[Edge]| pairs.iter().filter_map(|(a, b)| Some([graph.node(a)?, graph.node(b)?])).collect();
    let options = recommend::Options {
        score: ValueEnum::from_str(job.score, false).unwrap(),
        top: job.top,
        min_mutual: job.min_mutual as u32,
        via: (job.score == "walk").then_some(job.via as u32),
        explain: job.explain,
        count_mutual: false,
        fill: job.fill.then_some(Fill::Popular),
        follows: ValueEnum::from_str(job.follows, false).unwrap_or(Follows::Friends),
        bipartite: ValueEnum::from_str(job.follows, false).ok(),
        users: job.users.as_ref().map(|users| find_nodes(graph, users)),
        banned: find_nodes(graph, &job.banned),
        excluded: find_pairs(&job.excluded),
        shown: find_pairs(&job.shown),
    };
    let (mut batches, mut text) = (Vec::new(), String::new());
    recommend::run(graph, &options, &Context { threads, ..Context::default() }, &mut batches).unwrap();
    for batch in batches {
        for (index, &user) in (0..).zip(&batch.users) {
            for row in batch.candidates.span(index) {
                let (candidate, score) = (batch.candidates.items[row], batch.candidates.weights[row]);
                let friends = if job.explain > 0 { batch.mutual_friends.get(row as u32) } else { &[] };
                let fields = [get_id(graph, user), get_id(graph, candidate), score.to_string()];
                text += &fields.into_iter().chain(friends.iter().map(|&node| get_id(graph, node))).join("\t");
                text += "\n";
            }
        }
    }
    text
}

/// Returns the rows of the library's `degrees` as TSV.
pub fn run_degrees(graph: &Graph, options: &degrees::Options) -> String {
    let (mut batches, mut text) = (Vec::new(), String::new());
    degrees::run(graph, options, &Context::default(), &mut batches).unwrap();
    for batch in batches {
        for (row, degree) in batch.degrees.iter().enumerate() {
            let path = if options.paths { batch.paths.get(row as u32) } else { &[] };
            let fields = [get_id(graph, batch.sources[row]), get_id(graph, batch.nodes[row]), degree.to_string()];
            text += &fields.into_iter().chain(path.iter().map(|&node| get_id(graph, node))).join("\t");
            text += "\n";
        }
    }
    text
}

/// Returns the rows of the library's `pagerank` as TSV.
pub fn run_pagerank(edges: &[Edge], job: &reference::PageRank, solver: hoprank::kernels::pagerank::Options) -> String {
    let graph = &Graph::from_edges(edges, &job.weights, &job.extra_nodes).unwrap();
    let get_weight = |node| job.seeds.get(&get_id(graph, node)).copied().unwrap_or(0.0);
    let personalization = graph.nodes().filter(|_| !job.seeds.is_empty()).map(get_weight).collect();
    let options = pagerank::Options { solver, undirected: job.undirected, personalization, ..Default::default() };
    let mut batches = Vec::new();
    pagerank::run(graph, &options, &Context::default(), &mut batches).unwrap();
    let rows = batches.into_iter().flat_map(|batch| batch.nodes.into_iter().zip(batch.ranks));
    rows.map(|(node, rank)| format!("{}\t{rank}\n", get_id(graph, node))).collect()
}

fn build_ring(node_count: usize) -> Graph {
    let edges = (0..node_count).map(|node| (node.to_string(), ((node + 1) % node_count).to_string())).collect_vec();
    Graph::from_edges(&edges, &[], &[]).unwrap()
}

#[test]
fn concurrent_calls_have_their_own_rows_and_stats() {
    let report_count = AtomicUsize::new(0);
    let context = Context { threads: 2, memory: None, progress: &|_| _ = report_count.fetch_add(1, Relaxed) };
    std::thread::scope(|scope| {
        for node_count in [5_000, 20_000, 30_000, 40_000] {
            scope.spawn(move || {
                let mut batches = Vec::new();
                let stats = recommend::run(&build_ring(node_count), &Default::default(), &context, &mut batches);
                assert_eq!(stats, Ok(Stats { node_count: node_count as u64, edge_count: node_count as u64 }));
                // On a ring, each node is two steps from two others.
                assert_eq!(batches.iter().map(|batch| batch.candidates.items.len()).sum::<usize>(), 2 * node_count);
            });
        }
    });
    assert!(report_count.into_inner() >= 4);
}

#[test]
fn invalid_options_and_a_small_memory_limit_are_errors() {
    let (graph, context) = (build_ring(1000), Context::default());
    let search = |source, context: &Context| {
        let options = degrees::Options { sources: vec![source], ..Default::default() };
        degrees::run(&graph, &options, context, &mut Vec::new()).unwrap_err()
    };
    assert_eq!(
        search(1000, &context),
        Cause::Usage.failure("`sources` has the node 1000, but the graph has 1000 nodes")
    );
    assert_eq!(search(0, &Context { memory: Some(1000), ..context }).cause, Cause::OutOfMemory);
    for options in [
        recommend::Options { via: Some(3), ..Default::default() },
        recommend::Options { top: 0, ..Default::default() },
        recommend::Options { shown: vec![[0, 1000]], ..Default::default() },
    ] {
        assert_eq!(recommend::run(&graph, &options, &context, &mut Vec::new()).unwrap_err().cause, Cause::Usage);
    }
    let options = pagerank::Options { personalization: vec![1.0], ..Default::default() };
    assert_eq!(pagerank::run(&graph, &options, &context, &mut Vec::new()).unwrap_err().cause, Cause::Usage);
    assert!(Graph::from_edges(&[("a", "b")], &[-1.0], &[]).is_err_and(|error| error.cause == Cause::Usage));
}

#[test]
fn empty_graph_has_no_suggestions() {
    let (graph, mut batches) = (Graph::from_edges::<&str>(&[], &[], &[]).unwrap(), Vec::new());
    let stats = recommend::run(&graph, &Default::default(), &Context::default(), &mut batches);
    assert_eq!(stats, Ok(Stats { node_count: 0, edge_count: 0 }));
    assert!(batches.iter().all(|batch| batch.users.is_empty()));
}

#[test]
fn evaluate_equals_the_command_line() {
    let (edges, tested) = (graphs::with_hubs(&mut Rng::with_seed(1)), graphs::crawl(2, 400, 300));
    let edges = [edges, graphs::crawl(3, 400, 2000)].concat();
    let (graph, sandbox) = (Graph::from_edges(&edges, &[], &[]).unwrap(), Sandbox::with("g", graphs::tsv(&edges)));
    sandbox.write("test", graphs::tsv(&tested));
    let pairs = tested.iter().filter_map(|(a, b)| Some([graph.node(a)?, graph.node(b)?])).collect_vec();
    for (test, options) in
        [(TestEdges::Hidden { share: 0.2, seed: 5 }, "--hide 0.2 --seed 5"), (TestEdges::Listed(&pairs), "--test test")]
    {
        let outcomes = recommend::evaluate(&graph, &Default::default(), test, &Context::default()).unwrap();
        sandbox.out(&format!("hoprank evaluate g -q --no-header --any-ids --stats stats {options}"));
        assert_eq!(serde_json::json!(outcomes), sandbox.json("stats")["scores"], "{options}");
        assert!(outcomes[0].recall > 0.0, "{options}");
    }
}

#[test]
fn load_applies_columns_conditions_partitions_and_weights() {
    let sandbox = Sandbox::new();
    sandbox.write("t/day=1/a.csv", "payer,payee,amount\nann,bob,9\n");
    sandbox.write("t/day=2/a.csv", "payer,payee,amount\nann,cy,2\nbob,cy,3\nann,dee,1\n");
    let options = LoadOptions {
        input: hoprank::InputOptions { columns: Some(["payer".into(), "payee".into()].into()), ..Default::default() },
        conditions: ["day=2", "amount>1"].map(|text| text.parse().unwrap()).into(),
        reverse: true,
        weight_column: Some("amount".into()),
        extra_nodes: vec!["zoe".into()],
        ..LoadOptions::default()
    };
    let graph = hoprank::load_with(&[sandbox.path("t")], &options, &Context::default()).unwrap();
    assert_eq!(graph.nodes().map(|node| get_id(&graph, node)).collect_vec(), ["ann", "bob", "cy", "zoe"]);
    let lists = graph.lists(hoprank::graph::Keyed::BySource);
    assert_eq!((lists.get(2), &lists.weights[..]), (&[0, 1][..], &[2.0, 3.0][..]));
    let options = degrees::Options { sources: vec![0], ..Default::default() };
    assert_eq!(run_degrees(&graph, &options), "ann\tcy\t1\nann\tbob\t2\n");
}
