//! One block of the graph, assembled and numbered, as a job gets it to store.

use std::ops::Range;

use anyhow::Result;

use crate::graph::{Links, Names, Removal};
use crate::rounds::counters;
use crate::rounds::plan::Plan;
use crate::rounds::records::{Reader, Section, Writer};
use crate::rounds::side_data::{OwnNodes, SideData};

/// The own nodes that one block links to, in order.
pub struct Border {
    pub block: u32,
    pub nodes: Vec<u32>,
}
crate::packed!(Border { block, nodes });

/// A block's far nodes are numbered from 0, block after block. These are the ones in one block.
#[derive(Clone)]
pub struct FarRun {
    pub block: u32,
    pub nodes: Range<u32>,
}

pub struct Block {
    pub number: u32,
    pub names: Names,
    /// `[own node, far node]`: the out-links, and the in-links if the job needs both ends and tells them apart.
    pub links: Links,
    pub reversed: Links,
    /// Both in order of block. The block itself is among them, if it has links inside.
    pub far: Vec<FarRun>,
    pub borders: Vec<Border>,
    /// The XXH3 hash of each far node's name, if the job asked for them.
    pub far_hashes: Vec<u64>,
    pub side: SideData,
}

impl Block {
    pub fn nodes(&self) -> Range<u32> {
        0..self.names.len() as u32
    }

    pub fn far_nodes(&self) -> Range<u32> {
        0..self.far.last().map_or(0, |run| run.nodes.end)
    }

    pub fn own_nodes<'a>(&'a self, plan: &'a Plan) -> OwnNodes<'a> {
        OwnNodes { names: &self.names, block: self.number, partition: plan.partition() }
    }

    /// The far nodes that are own nodes: the number of the first, and what each is as an own node.
    pub fn inside(&self) -> (u32, &[u32]) {
        let first = self.far.iter().rfind(|run| run.block < self.number).map_or(0, |run| run.nodes.end);
        (first, self.borders.iter().find(|border| border.block == self.number).map_or(&[], |border| &border.nodes))
    }

    /// For [`crate::rounds::census::edges`] on lists of far nodes: the first that does not come before an own node.
    pub fn level(&self) -> impl Fn(u32) -> u32 + Sync {
        let (first, inside) = self.inside();
        move |node| first + inside.partition_point(|&other| other < node) as u32
    }

    /// Removes some `own` and `far` nodes, and their links. Every block loses the same nodes, so borders and far nodes
    /// still match.
    pub(super) fn remove(&mut self, own: &[u32], far: &[u32]) {
        counters::REMOVED_NODES.add(own.len());
        if own.is_empty() && far.is_empty() {
            return;
        }
        let own_removal = Removal::new(self.names.len(), own.iter().copied());
        let far_removal = Removal::new(self.far_nodes().len(), far.iter().copied());
        self.names = own_removal.names(&self.names);
        [&mut self.links, &mut self.reversed].into_iter().for_each(|links| links.remove(&own_removal, &far_removal));
        for border in &mut self.borders {
            border.nodes = border.nodes.iter().filter_map(|&node| own_removal.get(node)).collect();
        }
        self.far_hashes = far_removal.kept().filter_map(|node| self.far_hashes.get(node as usize).copied()).collect();
        let closed_up = |place: u32| place - far.partition_point(|&node| node < place) as u32;
        self.far.iter_mut().for_each(|run| run.nodes = closed_up(run.nodes.start)..closed_up(run.nodes.end));
    }

    pub fn store_borders(&self, out: &mut Writer) -> Result<()> {
        let mut borders = self.borders.iter();
        borders
            .try_for_each(|border| out.send(self.number, Section::Border, format_args!("{:04}", border.block), border))
    }
}

/// The stored borders of the current block.
pub fn read_borders(input: &mut Reader) -> Result<Vec<Border>> {
    std::iter::from_fn(|| input.take(Section::Border).transpose()).collect()
}
