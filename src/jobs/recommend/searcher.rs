//! What a block holds while it meets one tile after another.

use std::ops::Range;

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::blocks::{Carried, PAIRED, Paired, SubGraph, VoterNote, WANTED};
use super::listed::{PairLists, Pairs};
use super::send::{NOTES, TilePart};
use super::{Recommend, evaluate, popular, walk};
use crate::graph::ids::Finder;
use crate::graph::{Csr, Names};
use crate::kernels::recommend::{Bars, Hop, Nearest, Tile, Voters, has_hubs};
use crate::rounds::counters::TASK;
use crate::rounds::plan::Plan;
use crate::rounds::records::{Reader, Section};
use crate::rounds::split::link;

pub struct Searcher {
    pub first_user: u32,
    pub users: Vec<u32>,
    /// By user: as voters, or in the second half of the walk, as global numbers.
    pub friends: Csr,
    /// In that half, the voters.
    nearest: Option<Nearest>,
    is_bipartite: bool,
    /// By user, as global numbers.
    excluded: Csr,
    shown: Csr,
    pub sought: Csr,
    pub popular: Vec<u32>,
    far: FarVoters,
}

/// See [`Voters`].
#[derive(Default)]
struct FarVoters {
    nodes: Vec<u32>,
    note: VoterNote,
    /// The first in each block.
    firsts: HashMap<u32, u32>,
}

impl FarVoters {
    fn add(&mut self, job: &Recommend, block: u32, first: u32, note: VoterNote) {
        self.firsts.insert(block, first);
        self.note.lengths.extend(note.lengths.into_iter().take_while(|_| job.needs_lengths()));
        self.note.sizes.extend(note.sizes);
    }
}

/// The lists of the current tile, by voter, and its candidates' sizes.
#[derive(Default)]
pub struct Received {
    lists: Csr,
    sizes: Vec<u32>,
}

impl Searcher {
    pub fn read(
        job: &Recommend,
        plan: &Plan,
        carried: &Carried,
        hop: Hop,
        block: u32,
        input: &mut Reader,
    ) -> Result<Searcher> {
        let has_pairs = job.trial.is_some() || !job.rules.exclude.is_empty() || !job.rules.shown.is_empty();
        let names: Names = if has_pairs { input.expect(Section::Names)? } else { Names::default() };
        let SubGraph { lists: mut friends, mut hidden, mut users, .. } = input.expect(Section::SubGraph)?;
        let mut far = FarVoters::default();
        far.nodes = link::read_far_nodes(plan, input, |block, first, note| far.add(job, block, first, note))?;
        input.skip(Section::Linked, WANTED)?;
        let (mut pairs, mut finder, offsets) = (Pairs::default(), None, &plan.state.offsets);
        while let Some(Paired { block, file, users, nodes }) = input.take_under(Section::Linked, PAIRED)? {
            let finder = finder.get_or_insert_with(|| Finder::new(&names, users.len() * plan.blocks() as usize));
            let pair = |(user, node)| Some([finder.find_id(user)?, offsets[block as usize] + node]);
            pairs.extend(file, users.iter().zip(nodes).filter_map(pair));
        }
        drop(finder);
        let (first_user, PairLists { excluded, shown, tested }) = (offsets[block as usize], pairs.into_lists());

        let global = |far_node: &mut u32| *far_node = far.nodes[*far_node as usize];
        hidden.items.iter_mut().for_each(global);
        let is_linked = |user, node| {
            first_user + user == node
                || friends.get(user).binary_search_by_key(&node, |&it| far.nodes[it as usize]).is_ok()
        };
        let sought =
            job.trial.as_ref().map(|trial| trial.sought(hidden, &tested, is_linked, &mut users)).unwrap_or_default();
        let mut nearest = None;
        if hop == Hop::Walk {
            friends.items.iter_mut().for_each(global);
            far = FarVoters::default();
            (nearest, far.nodes) = walk::read_nearest(plan, block, input).map(|(lists, nodes)| (Some(lists), nodes))?;
            while let Some((owner, note)) = input.take_under(Section::Incoming, NOTES)? {
                far.add(job, owner, far.note.lengths.len() as u32, note);
            }
        } else if job.trial.is_some() {
            evaluate::count_sought(&TASK, &users, &sought);
        }
        let (popular, is_bipartite) = (popular::receive(carried, block, input)?, job.bipartite.is_some());
        Ok(Searcher { first_user, users, friends, nearest, is_bipartite, excluded, shown, sought, popular, far })
    }

    pub fn tile<'a>(&'a self, hop: Hop, received: &'a Received, candidates: Range<u32>) -> Tile<'a> {
        let FarVoters { nodes, note: VoterNote { lengths, sizes }, .. } = &self.far;
        let tile = Tile {
            friends: &self.friends,
            first_listed: 0,
            nearness: &[],
            bars: Bars::of(hop, self.is_bipartite, [&self.friends, &self.excluded, &self.shown]),
            first_user: self.first_user,
            voters: Voters { nodes, lengths, sizes },
            lists: &received.lists,
            has_hubs: hop != Hop::Walk && has_hubs(&received.lists),
            candidates,
            sizes: if hop == Hop::Near { &[] } else { &received.sizes },
        };
        self.nearest.iter().fold(tile, |tile, nearest| nearest.tile(tile))
    }

    /// Replaces `tile` by the parts whose paths start with `prefix`, for so many `candidates`.
    pub fn receive(&self, input: &mut Reader, prefix: &str, candidates: usize, tile: &mut Received) -> Result<()> {
        let Received { lists, sizes } = tile;
        lists.starts.clear();
        lists.items.clear();
        sizes.clear();
        input.for_each((Section::Incoming, prefix), Ok, |part: TilePart| {
            let (first, offset) = (
                self.far.firsts.get(&part.block).context("lists from a block with no far node")?,
                lists.items.len() as u32,
            );
            for (voter, start) in part.voters.iter().zip(&part.lists.starts) {
                lists.starts.resize((first + voter) as usize + 1, offset + start);
            }
            if !part.sizes.is_empty() {
                sizes.resize(candidates, 0);
                part.lists.items.iter().zip(part.sizes).for_each(|(&candidate, size)| sizes[candidate as usize] = size);
            }
            lists.items.extend(part.lists.items);
            Ok(())
        })?;
        lists.starts.resize(self.far.nodes.len(), lists.items.len() as u32);
        lists.push([]);
        Ok(())
    }
}
