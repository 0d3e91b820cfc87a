//! A graph in memory: its IDs, its links, and adjacency lists made from them.

pub(crate) mod bit_set;
mod builder;
mod csr;
#[doc(hidden)]
pub mod ids;
mod links;
mod removal;

use std::ops::Range;

pub(crate) use bit_set::BitSet;
pub(crate) use builder::{Builder, Shelf, check_node_count};
pub use csr::Csr;
pub use ids::Names;
pub use links::{Keyed, Links};
pub(crate) use removal::Removal;

/// Nodes are numbered from 0 in ID order, so every tie between two is broken by comparing two integers.
#[derive(Default)]
pub struct Graph {
    /// Each node's ID.
    pub names: Names,
    pub links: Links,
}

impl Graph {
    pub fn nodes(&self) -> Range<u32> {
        0..self.names.len() as u32
    }

    /// The node with this ID.
    pub fn node(&self, id: impl AsRef<[u8]>) -> Option<u32> {
        self.names.find(id.as_ref())
    }

    /// Removes some nodes and their links. Their neighbours stay, and all are numbered anew.
    pub fn remove(&mut self, nodes: &[u32]) {
        if !nodes.is_empty() {
            let removal = Removal::new(self.names.len(), nodes.iter().copied());
            self.links.remove(&removal, &removal);
            self.names = removal.names(&self.names);
        }
    }

    /// Each node's adjacency list, from a copy of the links. [`Links::into_lists`] needs no copy.
    pub fn lists(&self, keyed: Keyed) -> Csr {
        self.links.clone().into_lists(keyed, self.nodes())
    }
}
