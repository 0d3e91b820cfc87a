//! Breadth-first search, one degree a step.
//!
//! Of several shortest paths, the one kept reaches each node from the first previous node in ID order. That rule is
//! [`Claims`]: previous nodes make their offers in ID order, and the first offer wins. In a search from many
//! sources they do so source by source, so a node goes to the first of its nearest sources.

mod meet;

pub use meet::Meeting;
pub(crate) use meet::note;

use crate::graph::{BitSet, Csr};

/// The nodes that one step is the first to reach, each with a mark that says where it was reached from.
pub(crate) struct Claims<'a> {
    seen: &'a mut BitSet,
    won: Vec<Claim>,
}

#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub node: u32,
    pub from: u32,
}

impl<'a> Claims<'a> {
    pub fn new(seen: &'a mut BitSet) -> Self {
        Claims { seen, won: Vec::new() }
    }

    /// Offers must come in ID order of the previous nodes. Returns whether this one won.
    #[inline]
    pub fn offer(&mut self, node: u32, from: u32) -> bool {
        let is_first = self.seen.claim(node);
        if is_first {
            self.won.push(Claim { node, from });
        }
        is_first
    }

    /// In the order of the offers.
    pub fn into_won(self) -> Vec<Claim> {
        self.won
    }

    pub fn by_node(mut self) -> Vec<Claim> {
        self.won.sort_unstable_by_key(|claim| claim.node);
        self.won
    }
}

/// Each unseen neighbour of the `frontier`, from the place there of the first node that leads to it. A node with more
/// than `max_links` leads nowhere.
pub(crate) fn expand<'a>(lists: &Csr, frontier: &[u32], max_links: u32, seen: &'a mut BitSet) -> Claims<'a> {
    const BATCH: usize = 64;
    let mut claims = Claims::new(seen);
    for (first, batch) in (0..).step_by(BATCH).zip(frontier.chunks(BATCH)) {
        let batch: Vec<&[u32]> = batch.iter().map(|&node| lists.get(node)).collect();
        Csr::touch(&batch);
        for (place, list) in (first..).zip(batch).filter(|(_, list)| list.len() <= max_links as usize) {
            for &neighbour in list {
                claims.offer(neighbour, place);
            }
        }
    }
    claims
}

/// The nodes at one distance from the sources.
#[derive(Clone)]
pub struct Level {
    pub degree: u32,
    /// Sorted by source, and then by node.
    pub nodes: Vec<u32>,
    /// For each of them, the node before it on its path, and the source at which that starts.
    pub previous: Vec<u32>,
    pub sources: Vec<u32>,
}

/// An iterator over the levels around the sources, nearest first.
pub struct Search<'a> {
    lists: &'a Csr,
    max_links: u32,
    seen: BitSet,
    /// The last level's nodes and sources.
    frontier: Vec<u32>,
    sources: Vec<u32>,
    degree: u32,
}

impl<'a> Search<'a> {
    /// `lists` has each node's neighbours.
    pub fn new(lists: &'a Csr, source: u32) -> Self {
        Search::from_nearest(lists, &[source])
    }

    /// One search from all of the sorted `sources`, which reaches each other node from its nearest.
    pub fn from_nearest(lists: &'a Csr, sources: &[u32]) -> Self {
        let mut seen = BitSet::new(lists.count() as usize);
        sources.iter().for_each(|&source| seen.insert(source));
        Search { lists, max_links: u32::MAX, seen, frontier: sources.into(), sources: sources.into(), degree: 0 }
    }

    /// Paths may start or end at a node with more than `max_links`, but not pass through it.
    pub fn with_max_links(self, max_links: u32) -> Self {
        Search { max_links, ..self }
    }
}

impl Iterator for Search<'_> {
    type Item = Level;

    fn next(&mut self) -> Option<Level> {
        let max_links = if self.degree == 0 { u32::MAX } else { self.max_links };
        let mut claims = expand(self.lists, &self.frontier, max_links, &mut self.seen).into_won();
        let source = |claim: &Claim| self.sources[claim.from as usize];
        claims.chunk_by_mut(|a, b| source(a) == source(b)).for_each(|won| won.sort_unstable_by_key(|claim| claim.node));
        let previous = claims.iter().map(|claim| self.frontier[claim.from as usize]).collect();
        self.sources = claims.iter().map(source).collect();
        self.frontier = claims.iter().map(|claim| claim.node).collect();
        self.degree += 1;
        let (degree, nodes, sources) = (self.degree, self.frontier.clone(), self.sources.clone());
        (!nodes.is_empty()).then_some(Level { degree, nodes, previous, sources })
    }
}
