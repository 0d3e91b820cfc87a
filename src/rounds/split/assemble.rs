//! The reducer of a split: numbers a block's nodes, and hands its links to the job to store.
//!
//! In: the block's `Batch` messages, the `Arrivals` from each block, and its `Strip`s by their targets' block. Out:
//! `Names`, and what the job stores. Memory: the block's links and names, and the far names of one other block.
//!
//! A block that would not fit is only measured, and the coordinator then plans again.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::block::{Block, Border, FarRun};
use super::planner;
use super::strip::{Ids, REMOVED, Strip};
use crate::formats::{Batch, Role};
use crate::graph::ids::{Numbering, Token};
use crate::graph::{BitSet, Builder, Links};
use crate::rounds::counters::TASK;
use crate::rounds::needs::Size;
use crate::rounds::plan::Plan;
use crate::rounds::records::{Reader, Section, Writer};
use crate::rounds::side_data::{self, SideData};
use crate::rounds::task::Task;
use crate::rounds::{census, counters};

/// Assembles each block, and has the job `store` it in sections after `Names`.
pub fn assemble(task: &mut Task, hash_far_names: bool, store: impl Fn(Block, &mut Writer) -> Result<()>) -> Result<()> {
    let Task { plan, input, out, .. } = task;
    while let Some(number) = input.next_block()? {
        let mut assembly = Assembly::new(plan, hash_far_names);
        assembly.read_batches(input)?;
        assembly.read_arrivals(input)?;
        assembly.read_strips(input)?;
        match assembly.finish(number) {
            Ok(mut block) => {
                let names = plan.has_names.then(|| block.side.take_names(&block.names)).transpose()?;
                for (path, names) in ["", "n"].into_iter().zip([&block.names].into_iter().chain(&names)) {
                    census::count_by_bit_length(
                        &TASK,
                        counters::NAME_BYTES,
                        names.iter().map(|name| (name.len() as u32, name.len())),
                    );
                    out.send(number, Section::Names, path, names)?;
                }
                drop(names);
                store(block, out)?;
            }
            Err(need) => planner::count_overflow(need),
        }
    }
    Ok(())
}

struct Assembly<'a> {
    gauge: Gauge<'a>,
    own: Builder,
    lone_nodes: Vec<Token>,
    /// With tokens in place of nodes, until the end.
    borders: Vec<Border>,
    /// For each far run. Their sources are tokens until the end, and their targets far nodes.
    strips: Vec<Vec<Strip>>,
    far: Vec<FarRun>,
    far_hashes: Option<Vec<u64>>,
    /// The far nodes that `--without` names.
    removed_far: Vec<u32>,
    side: SideData,
}

/// Measures what has arrived. Once that is too much, the rest is measured but not kept.
struct Gauge<'a> {
    plan: &'a Plan,
    size: Size,
    has_overflowed: bool,
}

impl Gauge<'_> {
    /// Takes in that the block has grown, and that `own` may have too. Returns whether it still fits.
    fn grow(&mut self, own: &Builder, grow: impl FnOnce(&mut Size)) -> bool {
        grow(&mut self.size);
        let (names, name_bytes) = own.interner.size();
        (self.size.nodes, self.size.name_bytes) =
            (self.size.nodes.max(names as f64), self.size.name_bytes.max(name_bytes as f64));
        self.has_overflowed |= self.need() > self.plan.usable_memory();
        !self.has_overflowed
    }

    fn need(&self) -> f64 {
        self.plan.need(self.size, &self.plan.needs.in_blocks)
    }

    /// Numbers the IDs of `builder` and `tokens`, if they fit as a block's own nodes would.
    fn number(&mut self, builder: Builder, tokens: &[&[Token]]) -> Option<Numbering> {
        let most = self.plan.room_for_nodes(Size { nodes: 0.0, ..self.size }, &self.plan.needs.in_blocks[..1]);
        let numbering = Numbering::new(tokens, builder.interner, 2 * most).filter(|_| !self.has_overflowed);
        self.has_overflowed |= numbering.is_none();
        numbering
    }
}

impl<'a> Assembly<'a> {
    fn new(plan: &'a Plan, hash_far_names: bool) -> Self {
        let (own, lone_nodes, borders, strips, far, removed_far, side) = Default::default();
        let gauge = Gauge { plan, size: Size::default(), has_overflowed: false };
        Assembly {
            gauge,
            own,
            lone_nodes,
            borders,
            strips,
            far,
            far_hashes: hash_far_names.then(Vec::new),
            removed_far,
            side,
        }
    }

    fn read_batches(&mut self, input: &mut Reader) -> Result<()> {
        while let Some(mut batch) = input.take::<Batch>(Section::Batch)? {
            let is_side = batch.role != Role::Graph;
            let add_side_rows = |size: &mut Size| {
                size.side_bytes += side_data::bytes(&batch) as f64;
                size.listed_nodes += batch.nodes.len() as f64;
            };
            if is_side && self.gauge.grow(&self.own, add_side_rows) {
                self.side.batches.push(batch.clone());
            }
            if (!is_side || Some(batch.role) == self.gauge.plan.needs.adds_nodes)
                && self.gauge.grow(&self.own, |size| size.border_nodes += batch.nodes.len() as f64)
            {
                self.own.intern(&batch.texts, &mut batch.nodes);
                self.lone_nodes.extend(batch.nodes);
            }
        }
        Ok(())
    }

    fn read_arrivals(&mut self, input: &mut Reader) -> Result<()> {
        while let Some((block, prefix)) = next_partner(input, Section::Arrivals)? {
            let (mut nodes, mut distinct) = (Vec::new(), 0);
            while let Some(mut ids) = input.take_under::<Ids>(Section::Arrivals, &prefix)? {
                if self.gauge.has_overflowed {
                    continue;
                }
                self.own.intern(&ids.texts, &mut ids.tokens);
                nodes.extend(ids.tokens);
                if nodes.len() > (2 * distinct).max(1 << 16) {
                    distinct = keep_distinct(&mut nodes);
                    self.gauge.grow(&self.own, |size| size.nodes = size.nodes.max(distinct as f64));
                }
            }
            distinct = keep_distinct(&mut nodes);
            nodes.shrink_to_fit();
            if self.gauge.grow(&self.own, |size| size.border_nodes += distinct as f64) {
                self.borders.push(Border { block, nodes });
            }
        }
        Ok(())
    }

    fn read_strips(&mut self, input: &mut Reader) -> Result<()> {
        while let Some((block, prefix)) = next_partner(input, Section::Strip)? {
            let (far, mut strips, mut removed) = (Builder::default(), Vec::new(), SideData::default());
            while let Some(batch) = input.take_under(Section::Strip, &format!("{prefix}{REMOVED}"))? {
                removed.batches.push(batch);
            }
            let (own, gauge) = (&self.own, &mut self.gauge);
            let is_measuring = AtomicBool::new(gauge.has_overflowed);
            let intern = |mut strip: Strip| {
                for (builder, ids) in [(own, &mut strip.sources), (&far, &mut strip.targets)] {
                    let texts = std::mem::take(&mut ids.texts);
                    if !is_measuring.load(Relaxed) {
                        builder.intern(&texts, &mut ids.tokens);
                    }
                }
                Ok(strip)
            };
            input.for_each((Section::Strip, &prefix), intern, |strip| {
                // The far names of one block may take what the own names do.
                let (far_names, far_bytes) = far.interner.size();
                let grow = |size: &mut Size| {
                    size.links += strip.sources.tokens.len() as f64;
                    (size.nodes, size.name_bytes) =
                        (size.nodes.max(far_names as f64 / 2.0), size.name_bytes.max(far_bytes as f64 / 2.0));
                };
                match gauge.grow(own, grow) {
                    true => strips.push(strip),
                    false => is_measuring.store(true, Relaxed),
                }
                Ok(())
            })?;
            if !strips.is_empty() {
                self.number_far_nodes(block, far, strips, &removed);
            }
        }
        Ok(())
    }

    fn number_far_nodes(&mut self, block: u32, far: Builder, mut strips: Vec<Strip>, removed: &SideData) {
        let targets: Vec<&[Token]> = strips.iter().map(|strip| &strip.targets.tokens[..]).collect();
        let Some(numbering) = self.gauge.number(far, &targets) else { return };
        let first = self.far.last().map_or(0, |run| run.nodes.end);
        strips.par_iter_mut().for_each(|Strip { targets, .. }| {
            numbering.apply(&mut targets.tokens);
            targets.tokens.iter_mut().for_each(|node| *node += first);
        });
        if self.far_hashes.is_some() || !removed.batches.is_empty() {
            let names = numbering.names();
            self.far_hashes.iter_mut().for_each(|hashes| hashes.extend(names.iter().map(xxh3_64)));
            self.removed_far.extend(removed.removed(&names).into_iter().map(|node| first + node));
        }
        self.gauge.grow(&self.own, |size| size.far_nodes += numbering.count() as f64);
        self.far.push(FarRun { block, nodes: first..first + numbering.count() as u32 });
        self.strips.push(strips);
    }

    /// The block, or if it does not fit, the most that it can need.
    fn finish(self, number: u32) -> Result<Block, f64> {
        let Assembly { mut gauge, own, lone_nodes, mut borders, mut strips, far, far_hashes, removed_far, side } = self;
        let sources = strips.iter().flatten().map(|strip| &strip.sources.tokens[..]);
        let tokens: Vec<&[Token]> =
            sources.chain(borders.iter().map(|border| &border.nodes[..])).chain([&lone_nodes[..]]).collect();
        // Its nodes went uncounted, but the planner meant them to fit.
        let numbering = gauge.number(own, &tokens).ok_or(gauge.need() + gauge.plan.usable_memory())?;
        let names = numbering.names();
        strips.par_iter_mut().flatten().for_each(|strip| numbering.apply(&mut strip.sources.tokens));
        borders.par_iter_mut().for_each(|border| {
            numbering.apply(&mut border.nodes);
            border.nodes.sort_unstable();
        });
        drop((numbering, lone_nodes));
        if gauge.plan.needs.both_ends {
            borders =
                far.par_iter().zip(&strips).map(|(run, strips)| border_of(run.block, strips, names.len())).collect();
        }
        let border_nodes = borders.iter().map(|border| border.nodes.len() as f64).sum();
        gauge.size =
            Size { nodes: names.len() as f64, name_bytes: names.total_bytes() as f64, border_nodes, ..gauge.size };
        if gauge.need() > gauge.plan.usable_memory() {
            return Err(gauge.need());
        }
        counters::BLOCK_LINKS.add_at(counters::series_place(number, gauge.plan.blocks()), gauge.size.links as usize);

        let (links, reversed, far_hashes) = (Links::default(), Links::default(), far_hashes.unwrap_or_default());
        let mut block = Block { number, names, links, reversed, far, borders, far_hashes, side };
        [block.links, block.reversed] = collect_links(strips, &block, gauge.plan.needs.keeps_self_loops);
        block.side.count_matches(gauge.plan, &block.names);
        block.remove(&block.side.removed(&block.names), &removed_far);
        Ok(block)
    }
}

/// The block whose messages come next in `section`, and what their paths start with.
fn next_partner(input: &mut Reader, section: Section) -> Result<Option<(u32, String)>> {
    let prefix = input.peek(section)?.map(|path| path.chars().take(4).collect::<String>());
    prefix.map(|prefix| Ok((prefix.parse()?, prefix))).transpose()
}

/// Sorts `tokens`, drops the repeats, and returns how many are left.
fn keep_distinct(tokens: &mut Vec<Token>) -> usize {
    let (least, most) =
        tokens.iter().fold((Token::MAX, 0), |(least, most), &token| (least.min(token), most.max(token)));
    if most.saturating_sub(least) as usize / 32 < tokens.len() {
        let mut set = BitSet::new((most - least) as usize + 1);
        tokens.drain(..).for_each(|token| set.insert(token - least));
        tokens.extend(set.members().map(|member| member + least));
    } else {
        tokens.par_sort_unstable();
        tokens.dedup();
    }
    tokens.len()
}

/// Where every link comes to both its ends, a block's border towards another is the own ends of their links.
fn border_of(block: u32, strips: &[Strip], nodes: usize) -> Border {
    let mut ends = BitSet::new(nodes);
    strips.iter().flat_map(|strip| &strip.sources.tokens).for_each(|&node| ends.insert(node));
    Border { block, nodes: ends.members().collect() }
}

/// The links that go forward, and the reversed ones.
fn collect_links(strips: Vec<Vec<Strip>>, block: &Block, keeps_self_loops: bool) -> [Links; 2] {
    let (mut links, mut pairs, (first, inside)) = ([Links::default(), Links::default()], Vec::new(), block.inside());
    for (run, strips) in block.far.iter().zip(strips) {
        for Strip { sources, targets, weights, is_reversed } in strips {
            pairs.clear();
            pairs.extend(sources.tokens.into_iter().zip(targets.tokens).map(<[u32; 2]>::from));
            if !keeps_self_loops && run.block == block.number {
                pairs.retain(|&[node, far]| inside[(far - first) as usize] != node);
            }
            links[usize::from(is_reversed)].extend(&pairs, &weights);
        }
    }
    links
}
