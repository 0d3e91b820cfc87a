//! Decides whether a checkpoint's records fit the `--memory` and `--threads` of the run that resumes it.
//!
//! Blocks, tiles and pages are sized when they are stored, and no later round can split them.

use super::checkpoint::{Checkpoint, Resources};
use super::counters::{self, MAX_SERIES};
use super::job::Job;
use super::needs::Size;
use super::plan::{Plan, State};

/// The default `--memory` differs slightly between equal machines, and the memory model has a larger margin than this.
const TOLERANCE: f64 = 1.01;
/// Side-file rows take up to this many bytes of memory for each stored byte.
const SIDE_DATA_EXPANSION: u64 = 4;

/// Returns the largest thread count, up to `plan.threads`, at which `checkpoint` fits `plan.memory`.
pub fn find_max_threads(job: &dyn Job, plan: &Plan, checkpoint: &Checkpoint) -> Option<usize> {
    let mut resumed = Plan { state: checkpoint.state.clone(), ..plan.clone() };
    let original = (checkpoint.resources).map(|Resources { memory, threads }| Plan {
        memory,
        threads,
        needs: job.needs(threads),
        ..resumed.clone()
    });
    (1..=plan.threads).rev().find(|&threads| {
        (resumed.threads, resumed.needs) = (threads, job.needs(threads));
        let blocks_fit = original.as_ref().is_some_and(|original| has_equal_capacity(&resumed, original));
        (blocks_fit || fits_entire_graph(&resumed)) && fits_stored_pages(&resumed, original.as_ref())
    })
}

/// Whether every block or tile that fits `original` fits `resumed`. Only the cost of a node depends on the threads.
fn has_equal_capacity(resumed: &Plan, original: &Plan) -> bool {
    let memory_ratio = TOLERANCE * resumed.usable_memory() / original.usable_memory();
    let mut stages = resumed.needs.in_blocks.iter().zip(&original.needs.in_blocks);
    memory_ratio >= 1.0 && stages.all(|(now, before)| now.node <= memory_ratio * before.node)
}

/// Whether the stored graph would fit as a single block, which is an upper bound for any block or tile.
fn fits_entire_graph(plan: &Plan) -> bool {
    let State { graph, totals, .. } = &plan.state;
    let sum_series = |series| (0..MAX_SERIES).map(|index| totals.at(series, index)).sum::<u64>() as f64;
    let (links, nodes) = (sum_series(counters::BLOCK_LINKS), totals.get(counters::NODES) as f64);
    let size = Size {
        links,
        nodes,
        name_bytes: sum_series(counters::NAME_BYTES),
        far_nodes: nodes,
        border_nodes: links.min(nodes * f64::from(plan.blocks())),
        side_bytes: graph.iter().map(|dataset| SIDE_DATA_EXPANSION * dataset.bytes).sum::<u64>() as f64,
        listed_nodes: nodes,
    };
    !graph.is_empty() && plan.need(size, &plan.needs.in_blocks) <= plan.usable_memory()
}

fn fits_stored_pages(resumed: &Plan, original: Option<&Plan>) -> bool {
    let state = &resumed.state;
    // Pages hold global node numbers, so there are none without `offsets`. A packed cell takes at least one bit.
    let datasets = state.datasets().filter(|dataset| !state.offsets.is_empty() && !state.graph.contains(dataset));
    let stored_cells = datasets.map(|dataset| 8 * dataset.bytes as usize).sum::<usize>();
    let max_page_cells = original.map_or(usize::MAX, Plan::page_cells).min(stored_cells);
    max_page_cells as f64 <= TOLERANCE * resumed.page_cells() as f64
}
