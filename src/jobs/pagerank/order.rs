//! Puts the ranks of many blocks in their final order: highest first, ties in ID order.
//!
//! Each reducer of the last round gets one range of that order, as short sorted runs from every block, and merges them.
//! The ranges are cut by a sample that each superstep's mappers report. Its ranks are not yet final, so it cannot cut
//! through a tie. If one is large, one more round samples the final ranks with their IDs.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fmt::Write;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::blocks::read_ranks;
use super::coordinator::Progress;
use super::records::Nodes;
use super::{PageRank, rows};
use crate::base::parallel::{in_order, pipeline};
use crate::formats::rows::Labels;
use crate::graph::{Names, ids};
use crate::kernels::pagerank::order::{Ranked, descending, highest};
use crate::kernels::pagerank::subgraph::Priors;
use crate::kernels::pagerank::update;
use crate::rounds::lookup;
use crate::rounds::plan::Plan;
use crate::rounds::records::{Reader, Section, Writer};
use crate::rounds::task::{self, Task};

const SAMPLED_NODES: usize = 32;
/// A tie is large if it has this many nodes, and as many as two blocks have on average.
const LARGE_TIE: f64 = 1e5;
/// A key must stay short, so it holds only so much of a run's first ID.
const KEYED_ID_BYTES: usize = 1000;

/// Sorts as the ID does, but that very long ones may tie.
fn key_of(id: &[u8]) -> Vec<u8> {
    let mut key = ids::sort_key(id);
    key.truncate(KEYED_ID_BYTES);
    key
}

/// Some rows.
#[derive(Default)]
pub struct Run {
    ranks: Vec<f64>,
    names: Names,
    /// See [`Labels::names`].
    labels: Names,
}
crate::packed!(Run { ranks, names, labels });

/// The order of two rows, each as its rank and its ID.
fn order(a: (f64, &[u8]), b: (f64, &[u8])) -> Ordering {
    b.0.total_cmp(&a.0).then_with(|| ids::order(a.1, b.1))
}

/// Rows of a block that each stand for so many nodes.
type Sample = (f64, Run);

fn sampled(nodes: usize) -> impl Iterator<Item = usize> + Clone {
    (0..nodes).step_by(nodes.div_ceil(SAMPLED_NODES).max(1))
}

fn report(plan: &Plan, block: u32, nodes: usize, rows: Run, out: &mut Writer) -> Result<()> {
    task::report::<Sample>(plan, out, block, &(nodes as f64 / rows.ranks.len().max(1) as f64, rows))
}

/// Reports a sample of a block's `x`, and of the ranks that the last inflow gives its `dangling` nodes, with no IDs.
pub fn report_estimates(
    plan: &Plan,
    block: u32,
    (nodes, x, dangling): (&Nodes, &[f64], &[f64]),
    progress: &Progress,
    out: &mut Writer,
) -> Result<()> {
    // Which dangling node it is matters only to its teleport weight, and any will do for an estimate.
    let teleport = Priors { teleport: &nodes.teleport, warm_start: &[] }.teleport(0, &progress.sums);
    let estimate = |place: usize| match x.get(place) {
        Some(&rank) => rank,
        None => update(dangling.get(place - x.len()).copied().unwrap_or(0.0), progress.jump, teleport),
    };
    let ranks = sampled(nodes.count as usize).map(estimate).collect_vec();
    report(
        plan,
        block,
        nodes.count as usize,
        Run { names: ranks.iter().map(|_| "").collect(), ranks, ..Run::default() },
        out,
    )
}

/// Mapper: the stored graph and the last superstep to a sample of the final rows.
pub fn sample(Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let progress = Progress::of(&plan.state)?;
    while let Some(block) = input.next_block()? {
        let (names, ranks): (Names, _) = (input.expect(Section::Names)?, read_ranks(input, &progress)?);
        let nodes = sampled(ranks.len());
        let rows = Run {
            ranks: nodes.clone().map(|node| ranks[node]).collect(),
            names: names.select(nodes.map(|node| node as u32)),
            ..Run::default()
        };
        report(plan, block, ranks.len(), rows, out)?;
        out.greet(block)?;
    }
    Ok(())
}

/// The first row of each reducer's range but the first.
#[derive(Default, Serialize, Deserialize)]
pub struct Splitters(Vec<(f64, Vec<u8>)>);

impl Splitters {
    /// From samples whose ranks sum to `total` over all nodes. Also returns whether they have a large tie.
    pub fn choose(samples: &[Sample], blocks: u32, total: f64) -> (Splitters, bool) {
        let weighted = samples
            .iter()
            .flat_map(|(weight, rows)| rows.ranks.iter().copied().zip(rows.names.iter()).map(|row| (row, *weight)));
        let rows = weighted.sorted_by(|a, b| order(a.0, b.0)).collect_vec();
        let weight = |rows: &[((f64, &[u8]), f64)]| rows.iter().map(|(_, weight)| weight).sum::<f64>();
        let (share, mut before, mut splitters) = (weight(&rows) / f64::from(blocks), 0.0, Vec::new());
        for &((rank, name), weight) in &rows {
            if before >= share * (splitters.len() + 1) as f64 && splitters.len() + 1 < blocks as usize {
                splitters.push((rank / total, name.to_vec()));
            }
            before += weight;
        }
        let large = LARGE_TIE.max((2.0 * share).min(0.75 * before));
        (Splitters(splitters), rows.chunk_by(|a, b| a.0.0 == b.0.0).any(|tie| weight(tie) >= large))
    }

    fn reducer(&self, rank: f64, name: &[u8]) -> u32 {
        self.0.partition_point(|(first_rank, first_name)| order((*first_rank, first_name), (rank, name)).is_le()) as u32
    }
}

/// Mapper: the stored graph and the last superstep to sorted runs. Each is keyed by its first row, so the shuffle
/// delivers the runs in the order in which a merge needs them.
pub fn send_runs(job: &PageRank, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let (progress, splitters) = (Progress::of(&plan.state)?, Splitters::deserialize(&plan.state.carried["splitters"])?);
    // The merge holds a run of every block.
    let run_rows = (plan.page_cells() / plan.blocks() as usize).clamp(1, 4096);
    while let Some(block) = input.next_block()? {
        let (names, labels) = lookup::read_names(input)?;
        let ranked = highest(&read_ranks(input, &progress)?, job.top);
        let reducer = |row: &Ranked| splitters.reducer(row.rank(), names.get(row.node()));
        let mut rest = &ranked[..];
        let runs = std::iter::from_fn(|| {
            let (to, most) = (reducer(rest.first()?), run_rows.min(rest.len()));
            Some((to, rest.split_off(..rest[..most].partition_point(|row| reducer(row) == to))?))
        });
        let encode = |(to, ranked): (u32, &[Ranked])| {
            let run = Run {
                names: names.select(ranked.iter().map(|row| row.node())),
                labels: labels.select(ranked.iter().map(|row| row.node()).take_while(|_| plan.has_names)),
                ranks: ranked.iter().map(|row| row.rank()).collect(),
            };
            let (mut draft, mut path) = (Writer::draft(plan), format!("{:016x}", descending(run.ranks[0])));
            key_of(run.names.get(0)).iter().try_for_each(|byte| write!(path, "{byte:02x}"))?;
            draft
                .send(to, Section::Rows, format_args!("{path}.{block:04}{:x}.", ranked[0].node()), &run)
                .map(|()| draft)
        };
        in_order(runs, encode, |draft| out.append(draft?))?;
    }
    Ok(())
}

/// A run and its next row. The greater cursor is the one whose row comes first.
struct Cursor {
    run: Box<Run>,
    row: u32,
}

impl Cursor {
    fn name(&self) -> &[u8] {
        self.run.names.get(self.row)
    }

    fn rank(&self) -> f64 {
        self.run.ranks[self.row as usize]
    }

    /// Whether its row comes before all the runs that the shuffle has yet to deliver, of which `next` is the first.
    fn precedes(&self, next: &Cursor) -> bool {
        let is_cut_short = self.rank() == next.rank() && next.name().len() > KEYED_ID_BYTES / 2;
        if is_cut_short { key_of(self.name()) < key_of(next.name()) } else { self > next }
    }

    fn is_last(&self) -> bool {
        self.row as usize + 1 == self.run.ranks.len()
    }
}

impl Ord for Cursor {
    fn cmp(&self, other: &Self) -> Ordering {
        order((other.rank(), other.name()), (self.rank(), self.name()))
    }
}

impl PartialOrd for Cursor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cursor {}

/// Reducer: the runs of a range to its rows, up to `top`. Memory: one run for each block.
pub fn merge(mut top: usize, task: &mut Task) -> Result<()> {
    let (mut sink, Task { plan, input, .. }) = (task.open_result()?, task);
    let (mut open, mut is_over) = (BinaryHeap::<Cursor>::new(), false);
    // Each step merges the rows that come before the next run.
    let step = |(): &mut ()| {
        if is_over {
            return Ok(None);
        }
        let (next, mut merged) = (next_run(input)?.map(|run| Cursor { run: Box::new(run), row: 0 }), Run::default());
        while let Some(mut first) =
            open.peek_mut().filter(|first| next.as_ref().is_none_or(|next| first.precedes(next)))
        {
            if top > 0 {
                merged.names.push(if plan.has_names { first.run.labels.get(first.row) } else { first.name() });
                merged.ranks.push(first.rank());
                top -= 1;
            }
            if first.is_last() {
                PeekMut::pop(first);
            } else {
                first.row += 1;
            }
        }
        is_over = next.is_none();
        open.extend(next);
        anyhow::Ok(Some(merged))
    };
    let encode = |(): &mut (), Run { ranks, names, .. }| {
        plan.output.encode(&rows((0..names.len() as u32).collect(), ranks), Labels::of_ids(&names))
    };
    pipeline(|| (), step, encode, |rows| sink.write(rows))?;
    sink.finish()
}

/// One task may do several ranges, and then has them in order.
fn next_run(input: &mut Reader) -> Result<Option<Run>> {
    if input.seek(Section::Rows)?.is_some() { input.take(Section::Rows) } else { Ok(None) }
}
