//! Friend recommendation: for each user, the best of those who are two steps away and not one.
//!
//! Each friend casts a vote for everyone on its own list. `score` turns a candidate's votes into its score,
//! `search` finds each user's exact top k, and ties go to the first in ID order. A graph too large to hold
//! is searched one range of candidates at a time, and the finds are merged.
//!
//! The walk is the same search twice: once for each user's `nearest` nodes, and once with those as the voters.

mod bitmaps;
mod contest;
mod explain;
mod nearest;
mod network;
pub(crate) mod popular;
mod score;
mod search;
mod suggestions;
mod tasks;
mod tile;
pub(crate) mod top;

use std::convert::Infallible;

pub(crate) use nearest::Nearest;
pub(crate) use network::Budget;
pub use network::Network;
pub use suggestions::Suggestions;
pub(crate) use tasks::{Page, Run, SHORT_TOP, most_rows, pages};
pub(crate) use tile::{Bars, Hop, Tile, Voters, has_hubs};

/// What ranks the candidates. The two-step scores are NetworkX's definitions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Score {
    /// The number of mutual friends.
    Mutual,
    /// Mutual friends over all the friends of either.
    Jaccard,
    /// The sum of 1 / ln(friends) over the mutual friends.
    AdamicAdar,
    /// The sum of 1 / friends over the mutual friends.
    ResourceAllocation,
    /// Three steps. A node's *nearness* is its resource allocation, for friends too. Each of the `via` nearest shares
    /// its nearness among its friends, and stands in for a mutual friend. With `via` 0, no candidate has a score.
    Walk { via: usize },
    /// No score: only `fill_popular` suggests anything.
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub score: Score,
    /// Suggestions for each user.
    pub top: usize,
    /// Suggest only those with at least so many mutual friends.
    pub min_mutual: u32,
    /// Name up to so many mutual friends for each suggestion.
    pub explain: usize,
    /// Count the mutual friends of each suggestion.
    pub count_mutual: bool,
    /// Top each list up with the nodes that have most friends, at score 0.
    pub fill_popular: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options { score: Score::Mutual, top: 10, min_mutual: 1, explain: 0, count_mutual: false, fill_popular: false }
    }
}

impl Options {
    /// For the first half of the walk.
    pub(crate) fn of_nearest(via: usize) -> Options {
        Options { score: Score::ResourceAllocation, top: via, ..Options::default() }
    }
}

/// The suggestions for `users`, who must be sorted.
pub fn suggestions(network: &Network, users: &[u32], options: &Options) -> Suggestions {
    let (mut all, budget) = (Suggestions::default(), Budget { spare_bytes: 64 << 20, cells: 1 << 19 });
    let collect = |some: Suggestions| {
        all.users.extend(some.users);
        all.candidates.append(some.candidates);
        all.mutual_counts.extend(some.mutual_counts);
        all.mutual_friends.append(some.mutual_friends);
        Ok::<(), Infallible>(())
    };
    let Ok(()) = network.recommend(users, *options, budget, |some| some, collect);
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Csr;

    #[test]
    fn via_and_top_accept_zero_and_the_maximum() {
        // On the path 0-1-2-3, three steps from node 0 reach node 3. Node 2 has more friends than node 3.
        let network = Network::new(Csr::from_pairs(vec![[0, 1], [1, 0], [1, 2], [2, 1], [2, 3], [3, 2]]));
        let cases: [(Score, usize, bool, &[u32]); 5] = [
            (Score::Walk { via: 0 }, 10, false, &[]),
            (Score::Walk { via: 0 }, 10, true, &[2, 3]),
            (Score::Walk { via: usize::MAX }, usize::MAX, false, &[3]),
            (Score::Walk { via: 1 }, 0, true, &[]),
            (Score::Mutual, 0, false, &[]),
        ];
        for (score, top, fill_popular, expected) in cases {
            let options = Options { score, top, fill_popular, explain: 1, count_mutual: true, ..Options::default() };
            assert_eq!(suggestions(&network, &[0], &options).candidates.get(0), expected, "{options:?}");
        }
    }
}
