//! PageRank: the `r` with `r = c·Pᵀr + (c·D + 1 - c)·v` that sums to 1.
//!
//! `c` is the damping factor, `P` spreads a node's rank over its links, `D` is the rank of the dangling nodes and `v`
//! is uniform or the personalization. Writing `G` for the right-hand side, the L1 error of `G(x)` is at most
//! `c·|G(x) - x| / (1 - c)` for any `x` that sums to 1. Every answer is such a `G(x)`, so how `x` was found never
//! matters to the bound.
//!
//! Only *linking* nodes take part in the iteration, and `x` is kept at any scale. What leaves them, by damping or to
//! dangling nodes, is one score; it returns to them as `t·v`. The dangling nodes get their ranks once, at the end.

mod convergence;
mod locality;
pub(crate) mod mixing;
pub(crate) mod order;
pub(crate) mod subgraph;
pub(crate) mod sweep;

use std::fmt::{self, Display};

use mixing::{CHUNK, sum_in_lanes};
use rayon::prelude::*;
use subgraph::{DANGLING, Priors, SubGraph, Sums, add_jumps, distance};

use crate::base::compensated_sum::sum_compensated;
use crate::graph::Csr;

/// What to compute, and when to stop.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The chance of following a link rather than jumping: from 0 to below 1.
    pub damping: f64,
    /// A proven bound on the L1 distance from the true ranks.
    pub tolerance: f64,
    /// Exactly so many plain power iterations from 1/n, whatever the tolerance.
    pub iterations: Option<u32>,
    /// Fail after so many steps. The default is twice what the power method can need.
    pub max_iterations: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Options { damping: 0.85, tolerance: 1e-6, iterations: None, max_iterations: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Error {
    /// The damping factor is not from 0 to below 1.
    Damping,
    /// Rounding would keep any run from proving a tolerance below `least`.
    Tolerance { least: f64 },
    /// The teleport weights have no positive, finite sum.
    Teleport,
    /// The weights of one node's links have no finite sum.
    Weights,
    /// The steps ran out with the error bound above the tolerance.
    NoConvergence { steps: u32, bound: f64 },
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Damping => f.write_str("the damping factor must be at least 0 and less than 1"),
            Error::Tolerance { least } => write!(f, "rounding allows no tolerance below {least:.0e}"),
            Error::Teleport => f.write_str("the personalization weights must have a positive, finite sum"),
            Error::Weights => f.write_str("a node's weights add up to more than 1.8e308"),
            Error::NoConvergence { steps, bound } => {
                write!(f, "PageRank did not converge: after superstep {steps} the error bound is {bound:.2e}")
            }
        }
    }
}

impl std::error::Error for Error {}

pub struct Ranks {
    /// By node.
    pub values: Vec<f64>,
    /// The error bound after each step. The last is proven, and the others may be estimates.
    pub bounds: Vec<f64>,
}

/// The ranks of a graph, given each node's in-links.
pub fn ranks(in_lists: Csr, options: &Options) -> Result<Ranks, Error> {
    Problem::new(in_lists, &[], &[], options)?.solve(|_, _| ())
}

/// A graph arranged for the iteration. The vectors of floats are by slot, over the linking nodes.
pub struct Problem<'a> {
    options: &'a Options,
    priors: Priors<'a>,
    sums: Sums,
    slots: Vec<u32>,
    subgraph: SubGraph,
    /// The in-links of the dangling nodes.
    exits: Csr,
}

impl<'a> Problem<'a> {
    /// `teleport` has a weight for each node, or is empty for equal ones. `warm_start` has earlier ranks, or is empty.
    pub fn new(
        mut in_lists: Csr,
        teleport: &'a [f64],
        warm_start: &'a [f64],
        options: &'a Options,
    ) -> Result<Self, Error> {
        options.check()?;
        let (nodes, priors) = (0..in_lists.count(), Priors { teleport, warm_start });
        let link_counts = in_lists.occurrences(nodes.end);
        let slots = locality::slots(&in_lists, &link_counts);
        let sums = priors.sums(&slots).check()?;
        let subgraph = SubGraph::new(&mut in_lists, nodes.clone().zip(0..), &slots, &link_counts, options.damping)?;
        let exits = subgraph::exits(&in_lists, nodes.filter(|&node| slots[node as usize] >= DANGLING), &slots);
        Ok(Problem { options, priors, sums, slots, subgraph, exits })
    }

    /// Iterates, and tells `progress` each step's number and error bound.
    pub fn solve(self, mut progress: impl FnMut(u32, f64)) -> Result<Ranks, Error> {
        let Problem { options, priors, sums, slots, subgraph, exits } = self;
        let linking = subgraph::linking_nodes(&slots).into_iter();
        let (teleport, start): (Vec<f64>, _) =
            linking.map(|node| (priors.teleport(node, &sums), priors.start(node, &sums, options))).unzip();
        let mut solver = subgraph.solver(options.damping, start);
        let leaving = leaving_shares(&exits, &solver.shares, options.damping);
        let jump_and_total = |x: &[f64]| {
            let scores = Scores::of(x, &leaving);
            let jump = options.jump(scores, sums.linking_share());
            (jump, options.damping * scores.mass + jump)
        };
        let mut bounds = Vec::new();
        // How a sweep's change compares with the residual after it. A failed proof corrects the guess.
        let mut residual_per_change = 0.5;
        loop {
            let steps = bounds.len() as u32 + 1;
            let mut change = 0.0;
            if options.iterations.is_none() {
                let (jump, total) = jump_and_total(&solver.x);
                change = solver.step(jump, &teleport);
                let estimate = options.bound(steps, change, total);
                progress(steps, estimate);
                if options.is_settled(steps, estimate * residual_per_change) == Ok(false) {
                    bounds.push(estimate);
                    continue;
                }
            }
            let (jump, total) = jump_and_total(&solver.x);
            let mut next = solver.product();
            add_jumps(&mut next, jump, &teleport);
            let residual = distance(&next, &solver.x);
            let bound = options.bound(steps, residual, total);
            bounds.push(bound);
            if options.is_settled(steps, bound)? {
                let inflow = solver.table.gather_all(&exits);
                let rank = |(node, &slot): (usize, &u32)| match slot.checked_sub(DANGLING) {
                    Some(place) => update(inflow[place as usize], jump, priors.teleport(node as u32, &sums)) / total,
                    None => next[slot as usize] / total,
                };
                return Ok(Ranks { values: slots.par_iter().enumerate().map(rank).collect(), bounds });
            }
            match options.iterations {
                Some(_) => solver.x = next,
                None => residual_per_change = residual / change,
            }
        }
    }
}

/// The rank of a node that gets `inflow` along links, where `jump` is what all jumps carry and `teleport` is its `v`.
#[inline]
pub(crate) fn update(inflow: f64, jump: f64, teleport: f64) -> f64 {
    inflow + jump * teleport
}

/// The two sums over the linking nodes that tie the blocks together.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scores {
    /// The sum of `x`.
    pub mass: f64,
    /// What leaves them in one step: the damped share and the dangling score.
    pub leaving: f64,
}

impl Scores {
    fn of(x: &[f64], leaving_shares: &[f64]) -> Scores {
        let part = |(x, shares): (&[f64], &[f64])| {
            (sum_in_lanes(x, x, |x, _| x), sum_in_lanes(x, shares, |x, share| x * share))
        };
        let (masses, leavings): (Vec<f64>, Vec<f64>) =
            x.par_chunks(CHUNK).zip(leaving_shares.par_chunks(CHUNK)).map(part).unzip();
        Scores { mass: sum_compensated(masses), leaving: sum_compensated(leavings) }
    }
}

/// What leaves the linking nodes altogether, for each unit of a node's rank.
fn leaving_shares(exits: &Csr, shares: &[f64], damping: f64) -> Vec<f64> {
    let to_dangling = subgraph::sum_weights_by_source(exits, shares.len());
    to_dangling.iter().zip(shares).map(|(links, share)| 1.0 - damping + links * share).collect()
}

impl Options {
    /// `t`, given the whole graph's scores and the part of `v` that is on linking nodes.
    pub(crate) fn jump(&self, scores: Scores, linking_teleport: f64) -> f64 {
        match self.iterations {
            Some(_) => 1.0 - self.damping * scores.mass,
            None if linking_teleport > 0.0 => scores.leaving / linking_teleport,
            None => 1.0,
        }
    }
}
