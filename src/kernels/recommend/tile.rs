//! What one search reads: some users' voters, and what the voters' lists hold of one range of candidates.

use std::ops::Range;
use std::sync::LazyLock;

use super::score::Weight;
use crate::graph::Csr;

/// Some users, their friends as *voters*, and what those voters' lists hold of one range of candidates. Each of the
/// three is counted from 0, in ID order. A *node* is a number in the whole graph.
#[derive(Clone)]
pub struct Tile<'a> {
    /// The voters of each user from `first_listed` on.
    pub friends: &'a Csr,
    pub first_listed: u32,
    /// In the walk: how near each of those is to its user.
    pub nearness: &'a [Weight],
    pub bars: Bars<'a>,
    /// The node of user 0.
    pub first_user: u32,
    pub voters: Voters<'a>,
    /// By voter: its candidates.
    pub lists: &'a Csr,
    /// Users may share long lists: see [`has_hubs`]. In the walk they cannot, since each weighs a list in its own way.
    pub has_hubs: bool,
    /// The candidates' nodes, and by candidate, as in [`super::Network::sizes`].
    pub candidates: Range<u32>,
    pub sizes: &'a [u32],
}

/// A shorter list is cheaper to count again than to share.
pub const HUB_LENGTH: u32 = 128;

/// Whether any of `lists` is long enough for users to share.
pub fn has_hubs(lists: &Csr) -> bool {
    lists.lengths().max().is_some_and(|longest| longest >= HUB_LENGTH)
}

#[derive(Clone, Copy)]
pub struct Voters<'a> {
    /// Empty if the voters are the nodes.
    pub nodes: &'a [u32],
    /// The lengths of their whole lists; empty if the tile's are whole.
    pub lengths: &'a [u32],
    /// As in [`super::Network::sizes`].
    pub sizes: &'a [u32],
}

/// What a search is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Hop {
    /// Suggestions by a two-step score.
    TwoSteps,
    /// The first half of the walk: each user's nearest nodes, friends included.
    Near,
    /// The second half, in which those are the voters.
    Walk,
}

/// Whom a user may not be offered.
#[derive(Clone, Copy)]
pub struct Bars<'a> {
    pub(super) hop: Hop,
    itself: bool,
    its_voters: bool,
    /// By user, as sorted nodes.
    lists: [&'a Csr; 3],
    /// A banned or excluded voter is not named. Voters of another kind than the candidates cannot be either.
    hides_voters: bool,
}

const EXCLUDED: usize = 1;

impl<'a> Bars<'a> {
    /// From each user's friends as nodes, which only the walk needs, and those excluded for it and shown to it.
    pub fn of(hop: Hop, is_bipartite: bool, [friends, excluded, shown]: [&'a Csr; 3]) -> Self {
        static NONE: LazyLock<Csr> = LazyLock::new(Csr::default);
        let (itself, its_voters, lists) = match hop {
            Hop::TwoSteps => (true, !is_bipartite, [&*NONE, excluded, shown]),
            Hop::Near => (true, false, [&*NONE; 3]),
            Hop::Walk => (!is_bipartite, false, [friends, excluded, shown]),
        };
        Bars { hop, itself, its_voters, lists, hides_voters: !is_bipartite }
    }
}

impl<'a> Tile<'a> {
    /// Where the voters of `user` are in `friends` and in `nearness`.
    #[inline]
    pub(super) fn entries_of(&self, user: u32) -> Range<usize> {
        self.friends.span(user - self.first_listed)
    }

    #[inline]
    pub(super) fn voters_of(&self, user: u32) -> &'a [u32] {
        self.friends.get(user - self.first_listed)
    }

    #[inline]
    pub(super) fn node_of(&self, voter: u32) -> u32 {
        self.voters.nodes.get(voter as usize).copied().unwrap_or(voter)
    }

    #[inline]
    pub(super) fn whole_length(&self, voter: u32) -> usize {
        self.voters.lengths.get(voter as usize).copied().unwrap_or_else(|| self.lists.length(voter)) as usize
    }

    /// The voters that are barred candidates too.
    pub(super) fn voters_inside(&self) -> Range<u32> {
        let first_from = |node: u32| self.voters.nodes.partition_point(|&voter| voter < node) as u32;
        match self.voters.nodes {
            _ if !self.bars.its_voters => 0..0,
            [] => self.candidates.clone(),
            _ => first_from(self.candidates.start)..first_from(self.candidates.end),
        }
    }

    /// At most so many nodes are barred for `user`.
    pub fn most_barred(&self, user: u32) -> usize {
        1 + self.voters_of(user).len()
            + self.bars.lists.iter().map(|lists| lists.get_or_empty(user).len()).sum::<usize>()
    }

    /// The candidates that `user` may not be offered, some perhaps twice.
    #[inline]
    pub(super) fn for_each_barred(&self, user: u32, voters_inside: &Range<u32>, mut visit: impl FnMut(u32)) {
        let Range { start, end } = self.candidates;
        for &voter in self.voters_of(user).iter().filter(|voter| voters_inside.contains(voter)) {
            visit(self.node_of(voter) - start);
        }
        let mut visit_inside = |&node: &u32| {
            if (start..end).contains(&node) {
                visit(node - start);
            }
        };
        self.bars.lists.iter().for_each(|lists| lists.get_or_empty(user).iter().for_each(&mut visit_inside));
        if self.bars.itself {
            visit_inside(&(self.first_user + user));
        }
    }

    pub(super) fn is_barred(&self, user: u32, node: u32) -> bool {
        let Bars { itself, its_voters, lists, .. } = self.bars;
        (itself && node == self.first_user + user)
            || (its_voters && self.voters_of(user).binary_search_by_key(&node, |&voter| self.node_of(voter)).is_ok())
            || lists.iter().any(|lists| lists.get_or_empty(user).binary_search(&node).is_ok())
    }

    /// Whether `user` may be told that `voter` is a mutual friend.
    pub(super) fn may_name(&self, user: u32, voter: u32) -> bool {
        let is_excluded = || self.bars.lists[EXCLUDED].get_or_empty(user).binary_search(&self.node_of(voter)).is_ok();
        !(self.bars.hides_voters && (self.voters.sizes.get(voter as usize) == Some(&0) || is_excluded()))
    }
}
