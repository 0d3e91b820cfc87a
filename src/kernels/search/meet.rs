//! Finds given targets by searching from both ends, always on the side that has less to do.
//!
//! The forward half is kept from one target to the next, so many targets cost no more than about two whole searches.
//! Where the halves meet, the forward search goes on through just the nodes that the backward one has met. Every node
//! before one of those on a shortest path is among them too, so the path is the one that a plain search keeps.

use super::{Level, Search, expand};
use crate::graph::{BitSet, Csr};

pub struct Meeting<'a> {
    forward: Search<'a>,
    /// Each node's in-links.
    back_lists: &'a Csr,
    /// For each node that the forward half has reached, the one before it. A source has itself.
    previous: &'a mut [u32],
    /// The links that the forward half's next step would follow, and those followed backwards since its last.
    forward_cost: usize,
    backward_spent: usize,
    /// Empty between targets.
    seen_backward: BitSet,
}

impl<'a> Meeting<'a> {
    /// `forward` has yet to take a step. `previous` is scratch space, with a place for each node.
    pub fn new(forward: Search<'a>, back_lists: &'a Csr, previous: &'a mut [u32]) -> Self {
        forward.frontier.iter().for_each(|&source| previous[source as usize] = source);
        let (forward_cost, seen_backward) = (links(forward.lists, &forward.frontier), BitSet::new(previous.len()));
        Meeting { forward, back_lists, previous, forward_cost, backward_spent: 0, seen_backward }
    }

    /// The shortest path from a source to `target`, if it takes at most so many `steps`.
    pub fn path_to(&mut self, target: u32, steps: u32) -> Option<Vec<u32>> {
        // Level n has the nodes that are n steps before the target, and through which a path may pass.
        let mut levels = vec![vec![target]];
        let is_reached = self.forward.seen.contains(target) || self.meet(&mut levels, steps);
        levels.iter().flatten().for_each(|&node| self.seen_backward.remove(node));
        let before = |&node: &u32| Some(self.previous[node as usize]).filter(|&before| before != node);
        let mut path: Vec<u32> = std::iter::successors(is_reached.then_some(target), before).collect();
        path.reverse();
        Some(path).filter(|path| (1..=steps as usize + 1).contains(&path.len()))
    }

    fn meet(&mut self, levels: &mut Vec<Vec<u32>>, steps: u32) -> bool {
        self.seen_backward.insert(levels[0][0]);
        while let Some(last) = levels.last().filter(|last| !last.is_empty() && !self.forward.frontier.is_empty()) {
            if last.iter().any(|&node| self.forward.seen.contains(node)) {
                self.join(levels);
                return true;
            } else if self.forward.degree + levels.len() as u32 > steps {
                break;
            }
            let cost = links(self.back_lists, last);
            if self.forward_cost <= self.backward_spent + cost {
                self.forward.next().iter().for_each(|level| note(level, self.previous));
                (self.forward_cost, self.backward_spent) = (links(self.forward.lists, &self.forward.frontier), 0);
            } else {
                self.backward_spent += cost;
                let before = self.step_back(last);
                levels.push(before);
            }
        }
        false
    }

    fn step_back(&mut self, level: &[u32]) -> Vec<u32> {
        let (forward, mut before) = (&self.forward, Vec::new());
        for claim in expand(self.back_lists, level, u32::MAX, &mut self.seen_backward).into_won() {
            let is_source = forward.seen.contains(claim.node) && self.previous[claim.node as usize] == claim.node;
            match is_source || forward.lists.length(claim.node) <= forward.max_links {
                true => before.push(claim.node),
                false => self.seen_backward.remove(claim.node),
            }
        }
        before
    }

    /// Follows the forward half from where it has met the last of the backward `levels` to their first.
    fn join(&mut self, levels: &mut [Vec<u32>]) {
        let mut frontier: Vec<(u32, u32)> =
            self.forward.sources.iter().copied().zip(self.forward.frontier.iter().copied()).collect();
        frontier.retain(|&(_, node)| self.seen_backward.contains(node));
        for level in levels.iter_mut().rev().skip(1) {
            level.sort_unstable();
            let mut next = Vec::new();
            for (source, node) in frontier {
                for &neighbour in self.forward.lists.get(node) {
                    if self.seen_backward.contains(neighbour) && level.binary_search(&neighbour).is_ok() {
                        self.seen_backward.remove(neighbour);
                        self.previous[neighbour as usize] = node;
                        next.push((source, neighbour));
                    }
                }
            }
            next.sort_unstable();
            frontier = next;
        }
    }
}

fn links(lists: &Csr, nodes: &[u32]) -> usize {
    nodes.iter().map(|&node| lists.length(node) as usize).sum()
}

/// Notes in `previous` how the nodes of a `level` were reached.
pub(crate) fn note(level: &Level, previous: &mut [u32]) {
    level.nodes.iter().zip(&level.previous).for_each(|(&node, &before)| previous[node as usize] = before);
}
