//! Storing and linking the sub-graphs of recommendations, and cutting the candidates into the ranges of tiles.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::memory::SEARCH_SHARE;
use super::ties::{Lists, Ties};
use super::{Recommend, popular};
use crate::formats::Batch;
use crate::graph::ids::Finder;
use crate::graph::{BitSet, Csr, Keyed, Names};
use crate::rounds::counters::TASK;
use crate::rounds::finished::Finished;
use crate::rounds::memory::MAX_BLOCK_LINKS;
use crate::rounds::needs::Size;
use crate::rounds::plan::Plan;
use crate::rounds::records::{Section, Writer};
use crate::rounds::split::block::{Block, Border, read_borders};
use crate::rounds::split::link;
use crate::rounds::task::Task;

/// Paths in the `SubGraph` section.
const OWN: &str = "a";
const PAIRS: &str = "b";
/// Paths in the `Linked` section, after the borders.
pub const WANTED: &str = "w";
pub const PAIRED: &str = "x";

pub struct SubGraph {
    /// By own node, as far nodes. See [`Ties`]; `back_lists` has no list unless the graph is bipartite.
    pub lists: Csr,
    pub back_lists: Csr,
    pub hidden: Csr,
    pub sizes: Vec<u32>,
    pub users: Vec<u32>,
    /// `[block, end]` for each run of far nodes.
    far: Vec<[u32; 2]>,
    /// How many lists hold an own node, at most.
    mentions: u32,
    /// How many rows of side files have reached the block.
    side_rows: u32,
}
crate::packed!(SubGraph { lists, back_lists, hidden, sizes, users, far, mentions, side_rows });

impl SubGraph {
    /// The lists that own nodes vote with in the second step.
    pub fn second_step(&mut self) -> &mut Csr {
        if self.back_lists.count() > 0 { &mut self.back_lists } else { &mut self.lists }
    }
}

/// The pairs in one side file: users of one block, by name, each with a candidate of another.
#[derive(Default)]
pub struct Paired {
    pub block: u32,
    pub file: u8,
    pub users: Names,
    pub nodes: Vec<u32>,
}
crate::packed!(Paired { block, file, users, nodes });

/// Writes a block's `Border`s, and as `SubGraph` its lists and the pairs in which its nodes are the candidates.
pub fn store(job: &Recommend, plan: &Plan, mut block: Block, out: &mut Writer) -> Result<()> {
    let mut paired = BTreeMap::<(u32, u8), Paired>::new();
    let with_home = |_: &Finder, user, batch: &Batch| {
        Some((user, plan.partition().block_of(batch.texts.spell(user, &mut itoa::Buffer::new()))))
    };
    let listed =
        job.listed(plan, (&block.side, &block.own_nodes(plan)), with_home, |file, batch, (user, home), node| {
            let pairs = paired.entry((home, file)).or_insert_with(|| Paired { block: home, file, ..Paired::default() });
            pairs.users.push(batch.texts.spell(user, &mut itoa::Buffer::new()));
            pairs.nodes.push(node);
        });
    let side_rows = std::mem::take(&mut block.side).batches.iter().map(|batch| batch.pairs.len() as u32).sum();
    let [outward, inward] = [&mut block.links, &mut block.reversed].map(std::mem::take);
    let outward = outward.into_lists(Keyed::BySource, block.nodes());
    let inward = (!job.are_friends()).then(|| inward.into_lists(Keyed::BySource, block.nodes()));
    let mentions = inward.iter().chain([&outward]).map(|lists| lists.items.len() as u32).max().unwrap_or(0);
    let lists = Lists { outward, inward, level: block.level() };
    let Ties { lists, back_lists, sizes, hidden, users } =
        job.ties(&TASK, lists, listed, [&job.hashes(&block.names), &block.far_hashes]);
    popular::count_sizes(job, &sizes);
    let (back_lists, far) =
        (back_lists.unwrap_or_default(), block.far.iter().map(|run| [run.block, run.nodes.end]).collect());
    block.store_borders(out)?;
    let subgraph = SubGraph { lists, back_lists, hidden, sizes, users, far, mentions, side_rows };
    out.send(block.number, Section::SubGraph, OWN, &subgraph)?;
    paired.iter().try_for_each(|((home, file), pairs)| {
        out.send(block.number, Section::SubGraph, format_args!("{PAIRS}{home:04}{file}"), pairs)
    })
}

/// What a block says of some voters: their lists' lengths, and their sizes if those are needed.
#[derive(Default)]
pub struct VoterNote {
    pub lengths: Vec<u32>,
    pub sizes: Vec<u32>,
}
crate::packed!(VoterNote { lengths, sizes });

impl VoterNote {
    pub fn of(nodes: &[u32], lists: &Csr, sizes: &[u32]) -> VoterNote {
        let lengths = nodes.iter().map(|&node| lists.length(node)).collect();
        VoterNote { lengths, sizes: nodes.iter().filter_map(|&node| sizes.get(node as usize).copied()).collect() }
    }
}

/// What a block tells the coordinator.
struct Report {
    mentions: u32,
    /// What it holds while it searches.
    bytes: f64,
    /// The most nodes that one of its users may not be offered; 0 if it has no users.
    most_barred: u32,
}
crate::packed!(Report { mentions, bytes, most_barred });

/// Mapper: the stored graph to the messages that link its blocks. They also say whose lists a block's users need.
pub fn link(job: &Recommend, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    while let Some(block) = input.next_block()? {
        let (borders, mut subgraph): (_, SubGraph) = (read_borders(input)?, input.expect(Section::SubGraph)?);
        let sizes = std::mem::take(&mut subgraph.sizes);
        for border in &borders {
            link::send_border(block, border, VoterNote::of(&border.nodes, subgraph.second_step(), &sizes), out)?;
        }
        let SubGraph { lists, users, far, mentions, side_rows, .. } = subgraph;
        let far_nodes = far.last().map_or(0, |&[_, end]| end);
        let mut needed = BitSet::new(far_nodes as usize);
        users.iter().flat_map(|&user| lists.get(user)).for_each(|&friend| needed.insert(friend));
        let (mut needed, mut first) = (needed.members().peekable(), 0);
        for [owner, end] in far {
            let places = needed.peeking_take_while(|&friend| friend < end).map(|friend| friend - first).collect();
            out.send(owner, Section::Linked, format_args!("{WANTED}{block:04}"), &Border { block, nodes: places })?;
            first = end;
        }
        while let Some(pairs) = input.take::<Paired>(Section::SubGraph)? {
            let path = format!("{PAIRED}{block:04}{}", pairs.file);
            out.send(pairs.block, Section::Linked, path, &Paired { block, ..pairs })?;
        }
        let (links, side_bytes) = (lists.items.len() as f64, 32.0 * f64::from(side_rows));
        let (nodes, listed_nodes) = (lists.count().into(), users.len() as f64);
        let size = Size { links, nodes, far_nodes: far_nodes.into(), side_bytes, listed_nodes, ..Size::default() };
        let most_barred =
            users.iter().map(|&user| (1 + lists.length(user)).saturating_add(side_rows)).max().unwrap_or(0);
        let report = Report { mentions, bytes: job.searcher_footprint().bytes(size), most_barred };
        link::report(plan, block, lists.count(), report, out)?;
    }
    Ok(())
}

/// What the coordinator tells the later rounds.
#[derive(Serialize, Deserialize)]
pub struct Carried {
    /// Where each range of candidates starts, in global numbers, and where the last ends.
    cuts: Vec<u32>,
    /// Each block that needs popular nodes, and how many.
    pub popular: Vec<(u32, usize)>,
}

impl Carried {
    pub fn of(plan: &Plan) -> Result<Carried> {
        Ok(Carried::deserialize(&plan.state.carried)?)
    }

    pub fn tiles(&self) -> Vec<Range<u32>> {
        self.cuts.iter().tuple_windows().map(|(&start, &end)| start..end).collect()
    }
}

/// Once the blocks are linked, joins them into as few ranges of candidates as the searchers have room for.
pub fn take_in_links(job: &Recommend, round: &Finished, plan: &mut Plan) -> Result<()> {
    let reports = link::take_in::<Report>(round, plan)?;
    let room = plan.usable_memory() * SEARCH_SHARE - reports.iter().map(|(_, report)| report.bytes).fold(0.0, f64::max);
    let (offsets, mut cuts, mut filled) = (&plan.state.offsets, vec![0], Size::default());
    for (block, report) in &reports {
        let (first, end) = (offsets[*block as usize], offsets[*block as usize + 1]);
        let (links, nodes) = (f64::from(report.mentions), f64::from(end - first));
        filled = Size { links: filled.links + links, nodes: filled.nodes + nodes, ..filled };
        if job.tile_footprint(plan.threads).bytes(filled) > room || filled.links > MAX_BLOCK_LINKS {
            cuts.push(first);
            filled = Size { links, nodes, ..filled };
        }
    }
    let served = reports.iter().filter(|(_, report)| report.most_barred > 0 && job.needs_popular());
    let popular =
        served.map(|(block, report)| (*block, job.rules.top.saturating_add(report.most_barred as usize))).collect();
    let cuts = cuts.into_iter().chain(offsets.last().copied()).dedup().collect();
    plan.state.carried = serde_json::to_value(Carried { cuts, popular })?;
    Ok(())
}
