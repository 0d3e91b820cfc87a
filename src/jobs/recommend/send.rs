//! Sends lists to the blocks that need them, in tiles.
//!
//! With hubs, the friends' lists of even one user can be a fixed share of the graph. So the *candidates* are cut into
//! ranges, and a block meets its voters' lists one range at a time, as a tile: see [`super::tiles`]. A list travels
//! once to each block that has a user who needs it.

use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;

use super::blocks::{Carried, SubGraph, VoterNote, WANTED};
use super::{Recommend, popular};
use crate::base::parallel::in_order;
use crate::graph::Csr;
use crate::kernels::recommend::Score;
use crate::rounds::plan::Plan;
use crate::rounds::records::{Reader, Section, Writer};
use crate::rounds::split::block::{Border, read_borders};
use crate::rounds::split::link;
use crate::rounds::task::Task;

/// A tile travels in parts of about so many items.
const PART_ITEMS: usize = 1 << 16;
/// The path in the `Incoming` section of what the walk must know of its voters. It sorts before all else.
pub const NOTES: &str = "!";

/// What some lists of one block hold of one range of candidates.
#[derive(Default)]
pub struct TilePart {
    pub block: u32,
    /// Whose lists they are, by their places on the border towards the receiver.
    pub voters: Vec<u32>,
    /// Candidates, counted from the first in the range. With Jaccard, the size of each.
    pub lists: Csr,
    pub sizes: Vec<u32>,
}
crate::packed!(TilePart { block, voters, lists, sizes });

/// The lists that one block needs: those at some `places` on a `border` towards it.
struct Request {
    border: Border,
    places: Vec<u32>,
}

/// What a block does about its candidates' sizes.
#[derive(Clone, Copy, PartialEq)]
enum Sizes {
    /// A banned node is left out of the lists.
    Ban,
    /// Each size goes along, and the receiver bans.
    Send,
    Ignore,
}

/// Mapper: a block's stored graph to its parts of every block's tiles for the second step, as `Incoming`.
pub fn friends_lists(job: &Recommend, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let carried = Carried::of(plan)?;
    let sizes = match job.scores()[..] {
        // The walk passes through banned nodes.
        [Score::Walk { .. }] => Sizes::Ignore,
        ref scores if scores.contains(&Score::Jaccard) => Sizes::Send,
        _ => Sizes::Ban,
    };
    while let Some(block) = input.next_block()? {
        out.greet(block)?;
        let (borders, mut subgraph): (_, SubGraph) = (read_borders(input)?, input.expect(Section::SubGraph)?);
        if sizes != Sizes::Ignore {
            popular::send(plan, &carried, block, &subgraph.sizes, out)?;
        }
        let lists = std::mem::take(subgraph.second_step());
        drop(subgraph);
        let lists = Lists::read(plan, lists, sizes, input)?;
        let wanted = std::iter::from_fn(|| input.take_under::<Border>(Section::Linked, WANTED).transpose());
        let request = |(border, wanted): (_, Result<Border>)| wanted.map(|it| Request { border, places: it.nodes });
        let requests: Vec<Request> = borders.into_iter().zip_eq(wanted).map(request).try_collect()?;
        lists.send(plan, block, &carried.tiles(), &requests, out)?;
    }
    Ok(())
}

/// Mapper: the same for the third step, from the stored graph and the requests of [`super::walk`].
pub fn nearest_lists(job: &Recommend, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let carried = Carried::of(plan)?;
    while let Some(block) = input.next_block()? {
        out.greet(block)?;
        let SubGraph { lists, sizes, .. } = input.expect(Section::SubGraph)?;
        if job.fill.is_some() {
            popular::send(plan, &carried, block, &sizes, out)?;
        }
        let whole_lists = Csr { starts: lists.starts.clone(), ..Csr::default() };
        let (lists, mut requests) = (Lists::read(plan, lists, Sizes::Ban, input)?, Vec::new());
        while let Some(border) = input.take::<Border>(Section::State)? {
            let note = (block, VoterNote::of(&border.nodes, &whole_lists, &sizes));
            out.send(border.block, Section::Incoming, format_args!("{NOTES}{block:04}"), &note)?;
            requests.push(Request { places: (0..border.nodes.len() as u32).collect(), border });
        }
        lists.send(plan, block, &carried.tiles(), &requests, out)?;
    }
    Ok(())
}

/// A block's lists in global numbers, and the size of each item if that goes along.
struct Lists {
    lists: Csr,
    item_sizes: Vec<u32>,
}

impl Lists {
    fn read(plan: &Plan, mut lists: Csr, sizes: Sizes, input: &mut Reader) -> Result<Lists> {
        let mut far_sizes = Vec::new();
        let far = link::read_far_nodes(plan, input, |_, _, note: VoterNote| far_sizes.extend(note.sizes))?;
        if sizes == Sizes::Ban && far_sizes.contains(&0) {
            lists = lists.filter(|_, candidate| far_sizes[candidate as usize] > 0);
        }
        let sized = lists.items.iter().take_while(|_| sizes == Sizes::Send);
        let item_sizes = sized.map(|&item| far_sizes[item as usize]).collect();
        lists.items.iter_mut().for_each(|item| *item = far[*item as usize]);
        Ok(Lists { lists, item_sizes })
    }

    fn send(self, plan: &Plan, block: u32, tiles: &[Range<u32>], requests: &[Request], out: &mut Writer) -> Result<()> {
        let Lists { lists, item_sizes } = self;
        let mut spans: Vec<Range<u32>> = lists.starts.iter().map(|&start| start..start).collect();
        for (tile, candidates) in tiles.iter().enumerate() {
            for (node, span) in (0..lists.count()).zip(&mut spans) {
                let rest = &lists.items[span.end as usize..lists.span(node).end];
                *span = span.end..span.end + rest.iter().take_while(|&&item| item < candidates.end).count() as u32;
            }
            let parts = requests.iter().flat_map(|Request { border, places }| {
                let (mut places, spans) = (&places[..], &spans);
                let parts = std::iter::from_fn(move || {
                    let mut items = 0;
                    let is_full = |&place: &u32| {
                        items += 1 + spans[border.nodes[place as usize] as usize].len();
                        items >= PART_ITEMS
                    };
                    places
                        .split_off(..places.iter().position(is_full).map_or(places.len(), |last| last + 1))
                        .filter(|part| !part.is_empty())
                });
                parts.map(move |places| (border, places))
            });
            let encode = |(border, places): (&Border, &[u32])| {
                let (mut part, mut draft) = (TilePart { block, ..TilePart::default() }, Writer::draft(plan));
                for &place in places {
                    let Range { start, end } = spans[border.nodes[place as usize] as usize];
                    if start < end {
                        part.voters.push(place);
                        part.lists
                            .push(lists.items[start as usize..end as usize].iter().map(|item| item - candidates.start));
                        part.sizes.extend(item_sizes.get(start as usize..end as usize).unwrap_or_default());
                    }
                }
                if !part.voters.is_empty() {
                    draft.send(
                        border.block,
                        Section::Incoming,
                        format_args!("{tile:04}{block:04}{:08x}", places[0]),
                        &part,
                    )?;
                }
                anyhow::Ok(draft)
            };
            in_order(parts, encode, |draft| out.append(draft?))?;
        }
        Ok(())
    }
}
