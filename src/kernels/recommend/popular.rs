//! Tops short lists up with the nodes that have most friends, at score 0.

use std::cmp::Reverse;

use itertools::Itertools;

use super::tile::Tile;
use super::{Options, Suggestions};

/// The nodes that have any friend, most first and ties in ID order, from each node with its size.
pub fn ranked(nodes: impl Iterator<Item = (u32, u32)>) -> Vec<u32> {
    let keys = nodes.filter(|&(_, size)| size > 0).map(|(node, size)| (Reverse(size), node));
    keys.sorted_unstable().map(|(_, node)| node).collect()
}

/// What was `found`, followed by the first of the `popular` nodes that each user may be offered.
pub fn fill(found: Suggestions, popular: &[u32], tile: &Tile, options: &Options) -> Suggestions {
    if popular.is_empty() {
        return found;
    }
    let mut filler = Suggestions { users: found.users.clone(), ..Suggestions::default() };
    for (node, length) in found.users.iter().zip(found.candidates.lengths()) {
        let allowed = popular.iter().copied().filter(|&other| !tile.is_barred(node - tile.first_user, other));
        // Those that are on the list already drop out in the merge.
        filler.candidates.push(allowed.take(if (length as usize) < options.top { options.top } else { 0 }));
    }
    let rows = filler.candidates.items.len();
    filler.candidates.weights.resize(rows, 0.0);
    filler.mutual_counts.resize(if options.count_mutual { rows } else { 0 }, 0);
    filler.mutual_friends.starts.resize(if options.explain > 0 { rows + 1 } else { 1 }, 0);
    found.merged_with(filler, options.top)
}
