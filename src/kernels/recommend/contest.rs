//! One ranking of candidates: votes are counted into a reused array, one list at a time, and read off again while it is
//! wiped.

use std::ops::{ControlFlow, Range};

use bytemuck::Zeroable;

use super::bitmaps::Overlaps;
use super::score::{Electorate, Scorer, Votes};
use super::tile::Tile;
use super::top::{Pick, Top};
use crate::graph::Csr;

/// One thread's tallies, by candidate. All are zero between searches.
pub struct Tallies<V> {
    pub own: Vec<V>,
    /// Empty in a tile with no hubs.
    pub base: Vec<V>,
}

impl<V> Default for Tallies<V> {
    fn default() -> Self {
        Tallies { own: Vec::new(), base: Vec::new() }
    }
}

/// The lists that are about to be counted, and the vote of each.
pub struct Ballots<'a, V> {
    lists: Vec<&'a [u32]>,
    votes: Vec<V>,
    /// Where all votes are equal, the short lists are joined into one. The end of each would be a mispredicted branch,
    /// and in a tile most lists are short.
    joined: Vec<u32>,
    joined_vote: V,
}

impl<'a, V: Votes> Ballots<'a, V> {
    pub fn new() -> Self {
        Ballots { lists: Vec::new(), votes: Vec::new(), joined: Vec::new(), joined_vote: V::zeroed() }
    }

    pub fn fill<S: Scorer<Votes = V>>(
        &mut self,
        scorer: &S,
        lists: &'a Csr,
        voters: impl Iterator<Item = (u32, usize)>,
    ) {
        const SHORT: usize = 8;
        self.lists.clear();
        self.votes.clear();
        self.joined.clear();
        for (voter, entry) in voters {
            let span = lists.span(voter);
            match lists.items[span.start..].first_chunk::<SHORT>().filter(|_| S::VOTES_ARE_EQUAL && span.len() <= SHORT)
            {
                Some(padded) => {
                    let end = self.joined.len() + span.len();
                    self.joined.extend_from_slice(padded);
                    self.joined.truncate(end);
                    self.joined_vote = scorer.vote(voter, entry);
                }
                None => {
                    self.lists.push(&lists.items[span]);
                    self.votes.push(scorer.vote(voter, entry));
                }
            }
        }
    }

    fn iter(&self) -> impl Iterator<Item = (&[u32], V)> {
        self.lists.iter().copied().zip(self.votes.iter().copied()).chain([(&self.joined[..], self.joined_vote)])
    }
}

/// For a user, or with no user for a shortlist.
pub struct Contest<'a, S: Scorer> {
    scorer: &'a S,
    tile: &'a Tile<'a>,
    /// With the voters that are candidates too.
    user: Option<(u32, &'a Range<u32>)>,
    voters: Electorate<'a>,
    tops: &'a mut [Top],
    gate: S::Gate,
}

impl<'a, S: Scorer> Contest<'a, S> {
    pub fn new(
        scorer: &'a S,
        tile: &'a Tile<'a>,
        user: Option<(u32, &'a Range<u32>)>,
        voters: Electorate<'a>,
        tops: &'a mut [Top],
    ) -> Self {
        Contest { scorer, tile, user, voters, gate: scorer.gate(tops[0].bar, voters.all.len()), tops }
    }

    /// Ranks everyone on the ballots, on the lists behind `overlaps` and, if there is a base, on its `shortlist`.
    pub fn run(
        &mut self,
        ballots: &Ballots<S::Votes>,
        mut overlaps: Option<&mut Overlaps<S::Votes>>,
        tallies: &mut Tallies<S::Votes>,
        shortlist: Option<&[Vec<Pick>]>,
    ) {
        let (own, base, zero) = (&mut tallies.own[..], &tallies.base[..], S::Votes::zeroed());
        Csr::touch(&ballots.lists);
        for (list, vote) in ballots.iter() {
            cast(own, list, vote);
        }
        if let Some(overlaps) = &mut overlaps {
            for &node in ballots.iter().flat_map(|(list, _)| list) {
                own[node as usize] = own[node as usize] + overlaps.take(node).unwrap_or(zero);
            }
        }

        if let Some(shortlist) = shortlist {
            // All on the shortlist have votes in the base, so this has the barred among them passed over as met.
            self.for_each_barred(|candidate| own[candidate as usize] = base[candidate as usize]);
            let is_pending = |node: u32| overlaps.as_ref().is_some_and(|overlaps| overlaps.is_pending(node));
            self.offer_shortlist(shortlist, base, |node| own[node as usize] != zero || is_pending(node));
        }
        self.for_each_barred(|candidate| {
            own[candidate as usize] = zero;
            overlaps.as_mut().and_then(|overlaps| overlaps.take(candidate));
        });

        let visits: usize = ballots.iter().map(|(list, _)| list.len()).sum();
        let is_dense = visits * 32 > size_of_val(own);
        match (is_dense, shortlist.is_some()) {
            (true, false) => scan::<S, false>(self, own, base),
            (true, true) => scan::<S, true>(self, own, base),
            (false, false) => self.walk::<false>(ballots, own, base),
            (false, true) => self.walk::<true>(ballots, own, base),
        }
        if let Some(overlaps) = overlaps {
            self.offer_by_overlap(overlaps);
        }
    }

    #[inline(never)]
    fn offer_by_overlap(&mut self, overlaps: &Overlaps<S::Votes>) {
        for (overlap, most) in overlaps.bounds() {
            if most < S::floor(&self.gate) {
                break;
            }
            overlaps.for_each(overlap, |nodes| {
                for &node in nodes {
                    if self.scorer.passes(&self.gate, most, node) {
                        let votes = if S::VOTES_ARE_EQUAL { most } else { overlaps.votes_for(node) };
                        if self.scorer.passes(&self.gate, votes, node) {
                            self.offer(votes, node);
                        }
                    } else if !S::HAS_LEVELS {
                        // Later IDs lose every tie that this one does.
                        return ControlFlow::Break(());
                    }
                }
                ControlFlow::Continue(())
            });
        }
    }

    #[inline]
    fn for_each_barred(&self, visit: impl FnMut(u32)) {
        if let Some((user, voters_inside)) = self.user {
            self.tile.for_each_barred(user, voters_inside, visit);
        }
    }

    /// Offers those who have only the base's votes.
    fn offer_shortlist(&mut self, shortlist: &[Vec<Pick>], base: &[S::Votes], is_met: impl Fn(u32) -> bool) {
        for level in shortlist.iter().rev() {
            for node in level.iter().map(|pick| pick.node()).filter(|&node| !is_met(node)) {
                let votes = base[node as usize];
                if !self.scorer.passes(&self.gate, votes, node) || !self.offer(votes, node) {
                    break;
                }
            }
        }
    }

    /// Reads off and wipes the votes of those on the ballots.
    #[inline(never)]
    fn walk<const BASE: bool>(&mut self, ballots: &Ballots<S::Votes>, own: &mut [S::Votes], base: &[S::Votes]) {
        let (scorer, mut gate) = (self.scorer, self.gate);
        for (list, _) in ballots.iter() {
            for &node in list {
                self.read_off::<BASE>(scorer, &mut gate, node, own, base);
            }
        }
    }

    #[inline(always)]
    fn read_off<const BASE: bool>(
        &mut self,
        scorer: &S,
        gate: &mut S::Gate,
        node: u32,
        own: &mut [S::Votes],
        base: &[S::Votes],
    ) {
        let met = std::mem::replace(&mut own[node as usize], S::Votes::zeroed());
        let votes = if BASE { met + base[node as usize] } else { met };
        // Whether a node was met is hard to predict, so the compiler must not test that first.
        if scorer.passes(gate, votes, node) && (!BASE || std::hint::black_box(met) != S::Votes::zeroed()) {
            self.offer(votes, node);
            *gate = self.gate;
        }
    }

    /// Returns false if the candidate lost to those already picked.
    #[inline(never)]
    fn offer(&mut self, votes: S::Votes, node: u32) -> bool {
        let standing = match self.user {
            _ if self.tile.sizes.get(node as usize) == Some(&0) => None,
            Some(_) => self.scorer.score(votes, node, self.voters).map(|score| (0, score)),
            None => self.scorer.standing(votes, node, self.voters),
        };
        let Some((level, score)) = standing else { return true };
        let kept = self.tops[level].offer(Pick::new(score, node));
        if kept && (self.user.is_some() || !S::HAS_LEVELS) {
            self.gate = self.scorer.gate(self.tops[0].worst(), self.voters.all.len());
        }
        kept
    }
}

/// Adds `vote` to the tally of everyone on `list`.
#[inline]
fn cast<V: Votes>(tallies: &mut [V], list: &[u32], vote: V) {
    let mut add = |&node: &u32| tallies[node as usize] = tallies[node as usize] + vote;
    let (fours, rest) = list.as_chunks::<4>();
    fours.iter().for_each(|four| four.iter().for_each(&mut add));
    rest.iter().for_each(add);
}

/// Reads off and wipes all votes. When many nodes have some, that beats walking the lists again, since vector
/// instructions pass over a whole run in which nobody can win.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn scan<S: Scorer, const BASE: bool>(contest: &mut Contest<S>, own: &mut [S::Votes], base: &[S::Votes]) {
    const RUN: usize = 64;
    let (scorer, mut gate, whole_runs) = (contest.scorer, contest.gate, own.len() / RUN * RUN);
    for start in (0..whole_runs).step_by(RUN) {
        let (run, floor) = (&mut own[start..start + RUN], S::floor(&gate));
        let below = if BASE { &base[start..start + RUN] } else { &[] };
        let reaches = |index: usize| (if BASE { run[index] + below[index] } else { run[index] }) >= floor;
        if (0..RUN).fold(false, |any, index| any | reaches(index)) {
            (start..start + RUN).for_each(|node| contest.read_off::<BASE>(scorer, &mut gate, node as u32, own, base));
        } else {
            run.fill(S::Votes::zeroed());
        }
    }
    (whole_runs..own.len()).for_each(|node| contest.read_off::<BASE>(scorer, &mut gate, node as u32, own, base));
}
