//! Picks the block count, and the cuts between ranges, from the survey's sketch.
//!
//! A sample can mislead. So a block that turns out too large is measured and reported, and the planner tries again,
//! from all of the input and with smaller blocks, for as long as that helps.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::survey::Sketch;
use crate::base::failure::{Cause, Failure};
use crate::graph::ids::{self, quoted};
use crate::rounds::counters::{self, Totals};
use crate::rounds::job::Job;
use crate::rounds::memory::MAX_BLOCK_LINKS;
use crate::rounds::needs::{Needs, Size};
use crate::rounds::partition::{Partition, Partitioning};
use crate::rounds::plan::Plan;
use crate::rounds::records::MAX_BLOCKS;
use crate::rounds::side_data::MATCHED_ID_BYTES;

/// The share of a task's memory that an estimate may fill, which leaves room for the sample's error.
const FILL: f64 = 0.92;
/// Advice is this much above the estimate, so that following it once is enough.
const ADVICE_MARGIN: f64 = 1.35;
/// Overflows are reported in steps of this factor.
const OVERFLOW_STEP: f64 = 1.25;

/// What an ID, or a block of them, is estimated to bring along.
#[derive(Clone, Copy, Default)]
struct Load {
    in_links: f64,
    out_links: f64,
    nodes: f64,
    name_bytes: f64,
    side_bytes: f64,
    side_rows: f64,
}

impl std::ops::Add for Load {
    type Output = Load;

    fn add(self, other: Load) -> Load {
        Load {
            in_links: self.in_links + other.in_links,
            out_links: self.out_links + other.out_links,
            nodes: self.nodes + other.nodes,
            name_bytes: self.name_bytes + other.name_bytes,
            side_bytes: self.side_bytes + other.side_bytes,
            side_rows: self.side_rows + other.side_rows,
        }
    }
}

struct Estimate<'a> {
    plan: &'a Plan,
    /// In ID order.
    loads: Vec<(&'a [u8], Load)>,
    total: Load,
}

pub fn choose(job: &dyn Job, plan: &Plan, sketch: &Sketch) -> Result<Partition> {
    let (estimate, usable) = (Estimate::new(plan, sketch), plan.usable_memory());
    // More memory brings more threads, and those may need more in turn.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (needs, advised_needs) = (&plan.needs, &job.needs(plan.threads.max(cores)));
    if let Some(blocks) = plan.requested_blocks {
        let partition = estimate.partition(blocks);
        // A near miss is left to the measurement, and one block has had its try.
        if blocks > 1 && estimate.largest_need(&partition, needs) <= 1.15 * usable {
            return Ok(partition);
        }
        bail!(with_too_few_blocks(plan, blocks, estimate.largest_need(&partition, advised_needs).max(usable)));
    }
    // A single block has no per-block costs, so it may need less than the smallest of many.
    let one_block_need = estimate.need(estimate.total, 1, advised_needs);
    let is_one_block_possible = one_block_need > usable && estimate.total.out_links < MAX_BLOCK_LINKS;
    let limit_to_one_block = |need: f64| if is_one_block_possible { need.min(one_block_need) } else { need };
    let need_alone = |load: Load, needs| estimate.need(Load { nodes: 1.0, name_bytes: 0.0, ..load }, MAX_BLOCKS, needs);
    let heaviest = estimate.loads.iter().max_by(|a, b| need_alone(a.1, needs).total_cmp(&need_alone(b.1, needs)));
    if let Some(&(id, load)) = heaviest.filter(|(_, load)| need_alone(*load, needs) > usable) {
        let size = Size { nodes: 1.0, name_bytes: 0.0, ..estimate.size(load, MAX_BLOCKS) };
        let compute_need = |size| plan.need(size, &needs.in_blocks);
        // One sampled edge stands for many, so a node's degree is known only where that alone fills a block.
        let cause = if compute_need(Size { side_bytes: 0.0, listed_nodes: 0.0, nodes: 0.0, ..size }) > usable / 2.0 {
            format!("the node {} has about {:.0} links, which no block can split", quoted(id), size.links)
        } else if compute_need(Size { side_bytes: size.side_bytes, ..Size::default() }) > usable / 2.0 {
            format!(
                "the node {} is in about {:.0} rows of side files, which no block can split",
                quoted(id),
                load.side_rows
            )
        } else {
            format!("with these options, even the smallest block exceeds --memory {}", plan.memory)
        };
        bail!(out_of_memory(plan, cause, limit_to_one_block(need_alone(load, advised_needs))));
    }
    // Each overflow halves what a block may hold, but no cut makes the heaviest node smaller.
    let (share, least) =
        (0.5f64.powi(plan.state.overflows as i32), heaviest.map_or(0.0, |&(_, load)| need_alone(load, needs)));
    let limit = (share * FILL * usable).max(least + share * (usable - least) / 2.0);
    let mut blocks = 2;
    loop {
        let (partition, is_last) = (estimate.partition(blocks), blocks == MAX_BLOCKS);
        let need = estimate.largest_need(&partition, needs);
        if need <= limit
            || (is_last && need <= usable)
            || partition.cuts.as_ref().is_some_and(|cuts| cuts.len() + 1 < blocks as usize / 2)
        {
            let blocks = partition.cuts.as_ref().map_or(blocks, |cuts| (cuts.len() as u32 + 1).max(2));
            return Ok(Partition { blocks, ..partition });
        }
        ensure!(
            !is_last,
            out_of_memory(
                plan,
                format_args!("even {MAX_BLOCKS} blocks, the limit, are too large"),
                limit_to_one_block(need)
            )
        );
        blocks = (blocks + 1 + blocks / 12).max((0.5 * f64::from(blocks) * need / limit) as u32).min(MAX_BLOCKS);
    }
}

fn out_of_memory(plan: &Plan, cause: impl std::fmt::Display, need: f64) -> Failure {
    Cause::OutOfMemory.failure(format_args!("{cause}; it needs --memory {}", plan.advised_memory(ADVICE_MARGIN * need)))
}

fn with_too_few_blocks(plan: &Plan, blocks: u32, need: f64) -> Failure {
    out_of_memory(plan, format_args!("with --blocks {blocks}, a block is too large"), need)
}

/// Reports a block that would `need` so many bytes.
pub fn count_overflow(need: f64) {
    counters::OVERFLOWS.add(1);
    counters::OVERFLOW_SIZES.add_at(need.log(OVERFLOW_STEP).ceil() as usize, 1);
}

/// After an overflow: has the input surveyed again, or fails if smaller blocks cannot help.
pub fn take_in_overflow(plan: &mut Plan, counted: &Totals) -> Result<()> {
    let largest = (0..200).rfind(|&step| counted.at(counters::OVERFLOW_SIZES, step) > 0).unwrap_or(0);
    let (need, state) = (OVERFLOW_STEP.powi(largest as i32), &plan.state);
    if let Some(blocks) = plan.requested_blocks {
        bail!(with_too_few_blocks(plan, blocks, need));
    }
    let is_hopeless = state.overflows >= 3 && (need >= state.overflowed_bytes || state.overflows >= 8);
    ensure!(!is_hopeless, out_of_memory(plan, "a block is too large, however the graph is cut", need));
    let state = &mut plan.state;
    (state.overflows, state.overflowed_bytes, state.partition) = (state.overflows + 1, need, None);
    Ok(())
}

impl<'a> Estimate<'a> {
    fn new(plan: &'a Plan, sketch: &'a Sketch) -> Self {
        let parsed = (sketch.parsed_bytes as f64).max(1.0);
        let (whole_over_parsed, none) = (1.0 + sketch.unparsed_bytes as f64 / parsed, Load::default());
        let mut loads: Vec<(&[u8], Load)> = Vec::new();

        // The mapper merges a link that is repeated far more often than others are.
        let links = sketch.links.sorted();
        let most_repeats = 16 * links.iter().map(|(_, link)| link.count).sorted().nth(links.len() / 2).unwrap_or(1);
        for (_, link) in links {
            let links = link.count.min(most_repeats) as f64 * sketch.links.scale() * whole_over_parsed;
            loads.push((&link.ids[0], Load { out_links: links, ..none }));
            loads.push((&link.ids[1], Load { in_links: links, ..none }));
        }
        let unseen = unseen_for_each_single(sketch, whole_over_parsed);
        for (_, node) in sketch.nodes.sorted() {
            let nodes = sketch.nodes.scale() * if node.count == 1 { 1.0 + unseen } else { 1.0 };
            loads.push((&node.ids[0], Load { nodes, name_bytes: nodes * node.ids[0].len() as f64, ..none }));
        }
        for (_, row) in sketch.side.sorted() {
            // A pair reaches a block whole, with the other end's ID. A name is copied once more.
            let is_name = usize::from(row.ids[0] != row.ids[1]);
            let row_bytes = 2 * (MATCHED_ID_BYTES + 12 + row.ids[1].len()) + is_name * 2 * row.ids[0].len();
            let side_rows = row.count as f64 * sketch.side.scale();
            loads.push((&row.ids[0], Load { side_bytes: side_rows * row_bytes as f64, side_rows, ..none }));
        }
        loads.sort_by(|a, b| ids::order(a.0, b.0));
        let total = loads.iter().fold(none, |total, (_, load)| total + *load);
        let merge_loads =
            |group: &[(&'a [u8], Load)]| (group[0].0, group.iter().fold(none, |sum, entry| sum + entry.1));
        Estimate { plan, loads: loads.chunk_by(|a, b| a.0 == b.0).map(merge_loads).collect(), total }
    }

    /// Of a block with this `load`, among so many `blocks`.
    fn size(&self, load: Load, blocks: u32) -> Size {
        let Load { in_links, out_links, nodes, name_bytes, side_bytes, side_rows } = load;
        let (links, arriving) = match self.plan.needs.both_ends && blocks > 1 {
            true => (in_links + out_links, in_links + out_links),
            false => (out_links, in_links),
        };
        let (far_nodes, border_nodes) = (links.min(self.total.nodes), arriving.min(nodes * f64::from(blocks)));
        // It also numbers the far nodes in one other block at a time, each for half of what an own node takes.
        let other_block =
            if blocks > 1 { 0.5 * (links / self.total.nodes.max(1.0)).min(1.0 / f64::from(blocks - 1)) } else { 0.0 };
        let (nodes, name_bytes) =
            (nodes.max(other_block * self.total.nodes), name_bytes.max(other_block * self.total.name_bytes));
        Size { links, nodes, name_bytes, far_nodes, border_nodes, side_bytes, listed_nodes: side_rows }
    }

    fn need(&self, load: Load, blocks: u32, needs: &Needs) -> f64 {
        let one_block = [needs.one_block, needs.one_block_search];
        self.plan.need(self.size(load, blocks), if blocks == 1 { &one_block } else { &needs.in_blocks })
    }

    /// Ranges are cut so that the largest needs as little as it can.
    fn partition(&self, blocks: u32) -> Partition {
        if self.plan.needs.partitioning == Partitioning::Hash {
            return Partition { blocks, cuts: None };
        }
        let (mut too_little, mut enough) = (0.0, self.need(self.total, blocks, &self.plan.needs) + 1.0);
        while enough - too_little > 1e-3 * enough.max(1.0) {
            let limit = f64::midpoint(too_little, enough);
            *if self.cuts(limit, blocks).len() < blocks as usize { &mut enough } else { &mut too_little } = limit;
        }
        Partition { blocks, cuts: Some(self.cuts(enough, blocks).into_iter().map(Vec::from).collect()) }
    }

    /// Where to cut so that no range of several sampled IDs needs more than `limit`.
    fn cuts(&self, limit: f64, blocks: u32) -> Vec<&'a [u8]> {
        let (mut cuts, mut filled) = (Vec::new(), None);
        for &(id, load) in &self.loads {
            let joined = filled
                .map(|filled| filled + load)
                .filter(|&joined| self.need(joined, blocks, &self.plan.needs) <= limit);
            cuts.extend((filled.is_some() && joined.is_none()).then_some(id));
            filled = joined.or(Some(load));
        }
        cuts
    }

    fn largest_need(&self, partition: &Partition, needs: &Needs) -> f64 {
        let mut blocks = vec![Load::default(); partition.blocks as usize];
        for &(id, load) in &self.loads {
            let block = &mut blocks[partition.block_of(id) as usize];
            *block = *block + load;
        }
        blocks.into_iter().map(|load| self.need(load, partition.blocks, needs)).fold(0.0, f64::max)
    }
}

/// How many nodes the unparsed text is likely to add, for each that the parsed text names once. Chao's estimator is a
/// lower bound, and carrying on at the present rate an upper one. This is their geometric mean.
fn unseen_for_each_single(sketch: &Sketch, whole_over_parsed: f64) -> f64 {
    let named = |times| sketch.nodes.items.values().filter(|node| node.count == times).count() as f64;
    let most = whole_over_parsed - 1.0;
    let least = named(1) * most / (2.0 * named(2) * most + named(1)).max(1.0);
    (least * most).sqrt()
}
