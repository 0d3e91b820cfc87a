//! A block's part of the graph, arranged for the iteration. With one block, that is the whole graph.
//!
//! A node's *slot* is its place among the block's linking nodes, or [`DANGLING`] plus its place among the others.

use rayon::prelude::*;

use super::mixing::sum_in_lanes;
use super::sweep::{Inner, Member, Solver};
use super::{Error, Options, update};
use crate::base::compensated_sum::CompensatedSum;
use crate::graph::Csr;

pub const DANGLING: u32 = 1 << 31;

pub fn slots(is_linking: impl Iterator<Item = bool>) -> Vec<u32> {
    let mut next = [DANGLING, 0];
    let slot = |is_linking: bool| {
        next[usize::from(is_linking)] += 1;
        next[usize::from(is_linking)] - 1
    };
    is_linking.map(slot).collect()
}

/// What is known of some nodes beforehand: a number for each, or for none.
#[derive(Clone, Copy)]
pub struct Priors<'a> {
    pub teleport: &'a [f64],
    pub warm_start: &'a [f64],
}

/// Sums of [`Priors`] over all nodes, and over the linking ones. Without teleport weights, each is 1.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Sums {
    pub nodes: f64,
    pub teleport: f64,
    pub linking_teleport: f64,
    pub warm: f64,
    pub linking_warm: f64,
}

impl Sums {
    pub fn check(self) -> Result<Sums, Error> {
        if self.teleport > 0.0 && self.teleport.is_finite() { Ok(self) } else { Err(Error::Teleport) }
    }

    /// The part of `v` that is on linking nodes.
    pub fn linking_share(&self) -> f64 {
        self.linking_teleport / self.teleport
    }
}

impl Priors<'_> {
    pub fn sums(&self, slots: &[u32]) -> Sums {
        let [mut teleport, mut linking_teleport, mut warm, mut linking_warm] = [CompensatedSum::default(); 4];
        for (node, &slot) in slots.iter().enumerate() {
            let (weight, rank) = (*self.teleport.get(node).unwrap_or(&1.0), *self.warm_start.get(node).unwrap_or(&0.0));
            teleport.add(weight);
            warm.add(rank);
            if slot < DANGLING {
                linking_teleport.add(weight);
                linking_warm.add(rank);
            }
        }
        let [teleport, linking_teleport, warm, linking_warm] =
            [teleport, linking_teleport, warm, linking_warm].map(CompensatedSum::to_f64);
        Sums { nodes: slots.len() as f64, teleport, linking_teleport, warm, linking_warm }
    }

    /// `v` at `node`, given the whole graph's `sums`.
    pub fn teleport(&self, node: u32, sums: &Sums) -> f64 {
        self.teleport.get(node as usize).unwrap_or(&1.0) / sums.teleport
    }

    /// Where the iteration starts at a linking `node`.
    pub fn start(&self, node: u32, sums: &Sums, options: &Options) -> f64 {
        match self.warm_start.get(node as usize) {
            _ if options.iterations.is_some() => 1.0 / sums.nodes,
            Some(&rank) if rank > 0.0 && sums.linking_teleport > 0.0 => rank / sums.warm,
            Some(_) => (1.0 - options.damping) * self.teleport(node, sums),
            None => self.teleport(node, sums),
        }
    }
}

/// The linking nodes by slot.
pub fn linking_nodes(slots: &[u32]) -> Vec<u32> {
    let mut nodes = vec![0; slots.iter().filter(|&&slot| slot < DANGLING).count()];
    for (node, &slot) in (0..).zip(slots).filter(|(_, slot)| **slot < DANGLING) {
        nodes[slot as usize] = node;
    }
    nodes
}

/// A block's linking nodes and the links among them. The vectors are by slot.
pub struct SubGraph {
    /// Among how many links a node's rank is shared. Weighted links carry their own fractions instead.
    pub divisors: Vec<u32>,
    pub inner: Inner,
}

impl SubGraph {
    /// `lists` has, for each target, the own nodes that link to it. Its weights become fractions. `own_lists` pairs each
    /// list whose target is an own node with that node.
    pub fn new(
        lists: &mut Csr,
        own_lists: impl Iterator<Item = (u32, u32)>,
        slots: &[u32],
        link_counts: &[u32],
        damping: f64,
    ) -> Result<SubGraph, Error> {
        let (linking, is_weighted) = (linking_nodes(slots), !lists.weights.is_empty());
        if is_weighted {
            normalize(lists, slots.len())?;
        }
        let divisors: Vec<u32> =
            linking.iter().map(|&node| if is_weighted { 1 } else { link_counts[node as usize] }).collect();
        let mut members: Vec<Member> = linking.into_iter().map(|node| Member { node, links: 0..0 }).collect();
        for (list, node) in own_lists.filter(|&(_, node)| slots[node as usize] < DANGLING) {
            let span = lists.span(list);
            members[slots[node as usize] as usize].links = span.start as u32..span.end as u32;
        }
        Ok(SubGraph { inner: Inner::new(lists, members, slots, &shares(&divisors, damping)), divisors })
    }

    pub fn solver(&self, damping: f64, x: Vec<f64>) -> Solver<'_> {
        Solver::new(&self.inner, shares(&self.divisors, damping), damping, x)
    }
}

/// What a node sends along each link, for each unit of its rank.
fn shares(divisors: &[u32], damping: f64) -> Vec<f64> {
    divisors.iter().map(|&links| damping / f64::from(links)).collect()
}

/// Some of `lists`, with slots in place of the nodes that link.
pub fn exits(lists: &Csr, which: impl Iterator<Item = u32>, slots: &[u32]) -> Csr {
    let mut exits = Csr::default();
    for list in which {
        exits.push(lists.get(list).iter().map(|&source| slots[source as usize]));
        exits.weights.extend(lists.weights_of(lists.span(list)));
    }
    exits
}

/// Returns the total weight of each source's edges in `lists`. An unweighted edge counts as 1.
pub fn sum_weights_by_source(lists: &Csr, source_count: usize) -> Vec<f64> {
    if lists.weights.is_empty() {
        return lists.occurrences(source_count as u32).into_iter().map(f64::from).collect();
    }
    let mut totals = vec![CompensatedSum::default(); source_count];
    lists.items.iter().zip(&lists.weights).for_each(|(&source, &weight)| totals[source as usize].add(weight));
    totals.iter().map(|total| total.to_f64()).collect()
}

/// Turns each weight into its fraction of its source's total.
fn normalize(lists: &mut Csr, nodes: usize) -> Result<(), Error> {
    let totals = sum_weights_by_source(lists, nodes);
    if !totals.iter().all(|total| total.is_finite()) {
        return Err(Error::Weights);
    }
    lists.weights.par_iter_mut().zip(&lists.items).for_each(|(weight, &source)| *weight /= totals[source as usize]);
    Ok(())
}

/// Completes `G(x)` over linking nodes from what links bring them. One share of `v` stands for all, if they are equal.
pub fn add_jumps(inflow: &mut [f64], jump: f64, teleport: &[f64]) {
    inflow
        .iter_mut()
        .zip(teleport.iter().cycle())
        .for_each(|(inflow, &chance)| *inflow = update(*inflow, jump, chance));
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    sum_in_lanes(a, b, |a, b| (a - b).abs())
}
