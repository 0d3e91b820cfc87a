//! What recommendations take of a task's memory.

use super::{Recommend, ScoreName};
use crate::kernels::recommend::Nearest;
use crate::rounds::needs::{Footprint, SORTED_ENTRY_BYTES};

/// The share of a task's memory for a block and a tile, beside the pages in progress; and the least that the tile gets.
pub const SEARCH_SHARE: f64 = 0.9;
const TILE_SHARE: f64 = 0.28;

impl Recommend {
    /// Of building one block, and of each stage that holds one of many.
    pub(super) fn footprints(&self, threads: usize) -> (Footprint, Vec<Footprint>) {
        let (are_friends, hides) = (self.are_friends(), self.hiding().is_some());
        let entry_bytes = match () {
            // The links are copied, so as to sort them once by each end, and the first lists are kept meanwhile.
            () if !are_friends => 8.0 + 4.0 + SORTED_ENTRY_BYTES + 3.5,
            // The lists are copied without the hidden friends, into vectors that grow.
            () if hides => 4.0 + 2.0 * 4.0 + 1.0,
            () => SORTED_ENTRY_BYTES,
        };
        // In blocks, a link that comes to both its ends is two entries, and each stands in one list.
        let sorted_bytes = if are_friends { entry_bytes } else { SORTED_ENTRY_BYTES + if hides { 2.5 } else { 0.0 } };
        let in_blocks = vec![
            Footprint::of_assembly(sorted_bytes, if hides { 1.5 * 8.0 } else { 0.0 }),
            self.searcher_footprint().within(SEARCH_SHARE - TILE_SHARE),
            self.tile_footprint(threads).within(TILE_SHARE),
        ];
        let link_bytes = if are_friends { 2.0 * entry_bytes } else { entry_bytes };
        (Footprint::of_one_block(link_bytes, self.compute_node_bytes()), in_blocks)
    }

    /// A list's offset, the node's size, and its index among the users and among the popular nodes.
    fn compute_node_bytes(&self) -> f64 {
        3.0 * 4.0 + if self.needs_popular() { 8.0 } else { 0.0 }
    }

    /// Returns the footprint of searching one block, by which time the buffers that built its lists are freed.
    pub(super) fn compute_search_footprint(&self, threads: usize, has_hubs: bool) -> Footprint {
        // A node has the end of its ID, and an offset in up to four more sets of lists. An edge is in two lists, whose
        // vectors may have grown if they were filtered.
        let node = self.compute_node_bytes() + 8.0 + 4.0 * 4.0 + self.compute_scratch_bytes(has_hubs) * threads as f64;
        let link = if self.are_friends() && self.hiding().is_none() { 2.0 * 4.0 } else { 3.0 * 4.0 };
        Footprint { link, node, name_byte: 1.0, side_byte: 1.0, ..Footprint::default() }.within(SEARCH_SHARE)
    }

    /// For how many rows of each user a block has room between tiles.
    pub(super) fn carried_rows(&self) -> usize {
        const MOST: usize = 50;
        if self.rules.top <= MOST || self.trial.is_some() { self.rules.top } else { 0 }
    }

    /// A candidate, its score, and perhaps its mutual friends' count and their list, which is seldom long.
    pub(super) fn row_bytes(&self) -> f64 {
        4.0 + 8.0
            + if self.score == ScoreName::Mutual { 0.0 } else { 4.0 }
            + if self.explain > 0 { 1.5 * 4.0 * (1 + self.explain.min(16)) as f64 } else { 0.0 }
    }

    /// What a block holds while it searches.
    pub(super) fn searcher_footprint(&self) -> Footprint {
        // A user has its place in two lists of users and in two of lists. A far node has its number, its list's start in
        // the tile, and perhaps that list's whole length and its size.
        let best = self.scores().len() as f64 * (8.0 + self.carried_rows() as f64 * self.row_bytes());
        let far_node = 4.0 * f64::from(2 + u8::from(self.needs_lengths()) + u8::from(self.needs_sizes()));
        // Each of a user's nearest nodes has its entry, and at worst is a far node of its own.
        let nearest = if self.has_walk() { self.rules.via() * (Nearest::ENTRY_BYTES + 4 * 4) } else { 0 };
        // Under --users, only the listed nodes have any.
        let [node, listed_node] =
            if self.rules.users.is_empty() { [nearest as f64, 0.0] } else { [0.0, nearest as f64] };
        Footprint { link: 4.0, node: 8.0 + best + node, far_node, side_byte: 1.0, listed_node, ..Footprint::default() }
    }

    /// What a tile takes for the lists that hold its candidates, and for each candidate.
    pub(super) fn tile_footprint(&self, threads: usize) -> Footprint {
        Footprint { link: 4.0, node: 4.0 + self.compute_scratch_bytes(true) * threads as f64, ..Footprint::default() }
    }

    /// Returns the bytes that one thread takes for each candidate.
    fn compute_scratch_bytes(&self, has_hubs: bool) -> f64 {
        // The accumulators are narrow and wide. Sharing hubs adds a base and an undo log to a user's own.
        let accumulators = if has_hubs { 3.0 } else { 1.0 } * if self.counts_votes() { 1.0 + 4.0 } else { 8.0 + 24.0 };
        let index = if self.explain > 0 || !self.counts_votes() { 4.0 } else { 0.0 };
        // Only through a hub can a user reach most candidates. A long top-k then holds each in three vectors.
        let longest_top = self.rules.top.max(if self.has_walk() { self.rules.via() } else { 0 });
        let has_long_top = (has_hubs && longest_top > 1000) || (self.has_walk() && self.rules.top > 1000);
        accumulators + index + if has_long_top { 3.0 * 16.0 } else { 0.0 }
    }
}
