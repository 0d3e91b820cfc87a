//! What a job requires of its graph and of a task's memory.

use serde::{Deserialize, Serialize};

use super::partition::Partitioning;
use crate::formats::Role;

/// How a job wants its graph read and cut.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Needs {
    /// A link counts for both its ends alike.
    pub is_symmetric: bool,
    /// A block needs its nodes' in-links as well as their out-links.
    pub both_ends: bool,
    /// Sources are one kind of node and targets another, so a link between equal IDs is no loop.
    pub has_two_kinds: bool,
    pub keeps_self_loops: bool,
    /// The side file whose IDs become nodes, if they are none yet.
    pub adds_nodes: Option<Role>,
    pub weight_column: Option<String>,
    pub partitioning: Partitioning,
    /// The memory of a task that holds the whole graph, and of each stage that holds a block.
    pub one_block: Footprint,
    pub in_blocks: Vec<Footprint>,
    /// The worst case of a later phase of `Job::solve` that `one_block` does not cover. The job checks the actual case
    /// once its graph is built, and fails with `GraphTooLarge` if that does not fit.
    pub one_block_search: Footprint,
}

/// What one task holds.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub links: f64,
    /// Its own nodes, and the bytes of their names.
    pub nodes: f64,
    pub name_bytes: f64,
    /// The distinct nodes that its links lead to.
    pub far_nodes: f64,
    /// Its own nodes, once for each block that links to them.
    pub border_nodes: f64,
    /// See [`super::side_data::bytes`].
    pub side_bytes: f64,
    /// The rows of side files that have a single ID. No more nodes than this can be listed in them.
    pub listed_nodes: f64,
}

/// The bytes that one stage takes at its peak, for each unit of a [`Size`].
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Footprint {
    pub link: f64,
    pub node: f64,
    pub name_byte: f64,
    pub far_node: f64,
    pub border_node: f64,
    pub side_byte: f64,
    pub listed_node: f64,
}

/// While lists are sorted, an entry stands in its band with the place of its list, and in the finished list.
pub const SORTED_ENTRY_BYTES: f64 = 4.0 + 2.0 + 4.0 + ROUNDING_BYTES;
pub const SORTED_WEIGHTED_ENTRY_BYTES: f64 = 12.0 + 2.0 + 12.0 + 2.0 * ROUNDING_BYTES;
/// An entry's share of what segments and bands leave unused.
const ROUNDING_BYTES: f64 = 0.5;
/// While names are numbered, each has an end in two lists, a sort key with its index, and its number.
const NUMBERED_NAME_BYTES: f64 = 2.0 * 8.0 + 24.0 + 4.0;

impl Footprint {
    /// Of a job that solves a whole graph with so many bytes for each link, and for each node beyond its name.
    pub fn of_one_block(link: f64, node: f64) -> Footprint {
        Footprint { link, node: node + NUMBERED_NAME_BYTES, name_byte: 2.0, side_byte: 1.0, ..Footprint::default() }
    }

    /// Of assembling a block, with so many bytes for each link and far node. It numbers its own nodes, and those of one
    /// other block at a time.
    pub fn of_assembly(link: f64, far_node: f64) -> Footprint {
        let node = 2.0 * NUMBERED_NAME_BYTES;
        Footprint { link, node, name_byte: 4.0, far_node, border_node: 4.0, side_byte: 1.5, listed_node: 0.0 }
    }

    /// The same for a part of a stage that may take only a `share` of the memory.
    pub fn within(self, share: f64) -> Footprint {
        let Footprint { link, node, name_byte, far_node, border_node, side_byte, listed_node } = self;
        let [link, node, name_byte, far_node, border_node, side_byte, listed_node] =
            [link, node, name_byte, far_node, border_node, side_byte, listed_node].map(|bytes| bytes / share);
        Footprint { link, node, name_byte, far_node, border_node, side_byte, listed_node }
    }

    pub fn bytes(&self, size: Size) -> f64 {
        let nodes = size.nodes * self.node + size.far_nodes * self.far_node + size.border_nodes * self.border_node;
        let side_data = size.side_bytes * self.side_byte + size.listed_nodes.min(size.nodes) * self.listed_node;
        size.links * self.link + nodes + size.name_bytes * self.name_byte + side_data
    }
}
