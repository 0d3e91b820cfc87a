//! What the first half of the walk finds, as the voters of the second.

use super::Suggestions;
use super::score::Weight;
use super::tile::Tile;
use crate::graph::Csr;

/// The nearest nodes of each user from `first_user` on, in ID order, and how near each is.
pub struct Nearest {
    first_user: u32,
    pub lists: Csr,
    nearness: Vec<Weight>,
}

impl Nearest {
    pub const ENTRY_BYTES: usize = size_of::<u32>() + size_of::<Weight>();

    pub fn from_user(first_user: u32) -> Nearest {
        Nearest { first_user, lists: Csr::default(), nearness: Vec::new() }
    }

    /// Sorts each user's finds, and keeps only their exact sums.
    pub fn in_id_order(mut found: Suggestions) -> Suggestions {
        let (mut order, mut sums) = (Vec::new(), Vec::with_capacity(found.sums.len()));
        for place in 0..found.users.len() as u32 {
            let span = found.candidates.span(place);
            order.extend(
                span.clone().map(|row| u64::from(found.candidates.items[row]) << 32 | (row - span.start) as u64),
            );
            order.sort_unstable();
            for (row, key) in span.clone().zip(order.drain(..)) {
                found.candidates.items[row] = (key >> 32) as u32;
                sums.push(found.sums[span.start + key as u32 as usize]);
            }
        }
        (found.candidates.weights, found.sums) = (Vec::new(), sums);
        found
    }

    /// Adds what was `found` for some later users, in ID order. Those are nodes, of which `first_node` is user 0.
    pub fn extend(&mut self, found: Suggestions, first_node: u32) {
        for (place, user) in (0..).zip(found.users) {
            self.pad(user - first_node);
            self.lists.push(found.candidates.get(place).iter().copied());
        }
        self.nearness.extend(found.sums);
    }

    /// Gives every user before `end` a list.
    pub fn pad(&mut self, end: u32) {
        self.lists.starts.resize((end - self.first_user) as usize + 1, self.lists.items.len() as u32);
    }

    /// `tile` with these as its users' voters.
    pub fn tile<'a>(&'a self, tile: Tile<'a>) -> Tile<'a> {
        Tile { friends: &self.lists, first_listed: self.first_user, nearness: &self.nearness, ..tile }
    }
}
