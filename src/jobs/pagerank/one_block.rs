//! PageRank in one block: all threads on one graph, with no shuffle. A superstep is one sweep.

use std::borrow::Cow;

use anyhow::Result;

use super::{PageRank, SideValues, compute_one_block_footprint, describe_error, describe_progress, rows};
use crate::base::failure::Cause;
use crate::base::parallel::in_order;
use crate::graph::{Graph, Keyed};
use crate::jobs::context::{Call, Context, GraphView, ResultWriter, RowSink, Stats};
use crate::kernels::pagerank::order::{Ranked, highest};
use crate::kernels::pagerank::{self as kernel, Problem};
use crate::rounds::census;
use crate::rounds::counters::{Counter, MAX_SERIES, Phase, Totals};
use crate::rounds::load::Whole;
use crate::rounds::printer::Printer;
use crate::rounds::task::Task;

/// Two series: error bounds, as `f64` bits, and the supersteps at which they held.
const BOUNDS: Counter = Counter("Bounds");
const BOUND_STEPS: Counter = Counter("BoundSteps");

/// The options of `hoprank pagerank`. If the graph has weights, rank is shared by them.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The damping factor and the stopping rule.
    pub solver: kernel::Options,
    /// Take every edge both ways.
    pub undirected: bool,
    /// Only so many of the highest ranks.
    pub top: Option<usize>,
    /// The weight of a jump to each node. Empty for equal weights.
    pub personalization: Vec<f64>,
    /// An earlier rank for each node, or empty.
    pub warm_start: Vec<f64>,
}

/// A batch of rows, highest rank first.
#[derive(Debug)]
pub struct Ranking {
    pub nodes: Vec<u32>,
    pub ranks: Vec<f64>,
}

/// Ranks the nodes of `graph`. Also returns the L1 error bound after each superstep; the last one is proven.
pub fn run<S: RowSink<Ranking> + Send>(
    graph: &Graph,
    options: &Options,
    context: &Context,
    sink: &mut S,
) -> Result<(Stats, Vec<f64>), S::Error> {
    let (graph, node_count) = (GraphView::borrow(graph), graph.names.len());
    for (name, values) in [("personalization", &options.personalization), ("warm_start", &options.warm_start)] {
        if ![0, node_count].contains(&values.len()) || !values.iter().all(|value| (0.0..f64::INFINITY).contains(value))
        {
            let expected = format!("a finite, non-negative number for each of the {node_count} nodes");
            return Err(Cause::Usage.failure(format_args!("`{name}` must be empty, or have {expected}")).into());
        }
    }
    if node_count == 0 {
        return Err(Cause::BadData.failure("the graph has no nodes").into());
    }
    let footprint = compute_one_block_footprint(options.undirected, graph.links.has_weights());
    let (bounds, totals) = context.run(|call| {
        call.check_memory(footprint, graph.compute_size())?;
        rank_nodes(graph, options, call, sink)
    })?;
    Ok((Stats::from_totals(&totals), bounds))
}

pub(super) fn solve(job: &PageRank, whole: Whole, task: &mut Task) -> Result<()> {
    let plan = task.plan;
    let SideValues { teleport: personalization, warm_start } = job.side_values(&whole.side, &whole.own_nodes(plan))?;
    let options =
        Options { solver: job.options(), undirected: job.undirected, top: Some(job.top), personalization, warm_start };
    let Graph { names, links } = whole.graph;
    drop(whole.side);
    let convert = |Ranking { nodes, ranks }| rows(nodes, ranks);
    let mut writer = ResultWriter::new(task, Printer::new(plan, &names, &whole.names), convert);
    let graph = GraphView { names: &names, links: Cow::Owned(links) };
    count_bounds(&rank_nodes(graph, &options, &Call::for_task(plan), &mut writer)?);
    Phase::Write.time(|| writer.finish())
}

/// Returns the error bounds.
fn rank_nodes<S: RowSink<Ranking>>(
    GraphView { names, links }: GraphView,
    options: &Options,
    Call { counters, progress, .. }: &Call,
    sink: &mut S,
) -> Result<Vec<f64>, S::Error> {
    let Options { solver, undirected, .. } = *options;
    let problem = counters.time(Phase::Build, || {
        let keyed = if undirected { Keyed::ByBoth } else { Keyed::ByTarget };
        let lists = links.into_owned().into_lists(keyed, 0..names.len() as u32);
        census::count_graph(counters, census::edges(&lists, undirected, |node| node), lists.lengths());
        Problem::new(lists, &options.personalization, &options.warm_start, &solver)
    });
    let report = |steps, bound| progress(format_args!("superstep {steps}: {}", describe_progress(solver, bound)));
    let ranks =
        counters.time(Phase::Solve, || problem?.solve(report)).map_err(|error| describe_error(solver, error))?;
    let (prepare, write) = sink.split();
    let prepare = |batch: &[Ranked]| {
        let (nodes, ranks) = batch.iter().map(|ranked| (ranked.node(), ranked.rank())).unzip();
        prepare(Ranking { nodes, ranks })
    };
    let top = options.top.unwrap_or(usize::MAX);
    counters.time(Phase::Write, || in_order(highest(&ranks.values, top).chunks(4096), prepare, write))?;
    Ok(ranks.bounds)
}

/// Reports as much of the convergence curve as counters have room for, ending with the proven bound.
fn count_bounds(bounds: &[f64]) {
    let points = (0..bounds.len()).rev().step_by(bounds.len().div_ceil(MAX_SERIES)).rev();
    for (index, step) in points.enumerate() {
        BOUND_STEPS.add_at(index, step + 1);
        BOUNDS.add_at(index, bounds[step].to_bits() as usize);
    }
}

/// The supersteps and error bounds that were reported.
pub(super) fn bounds(totals: &Totals) -> Vec<(u64, f64)> {
    let point = |index| (totals.at(BOUND_STEPS, index), f64::from_bits(totals.at(BOUNDS, index)));
    (0..MAX_SERIES).map(point).take_while(|&(step, _)| step > 0).collect()
}
