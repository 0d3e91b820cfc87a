//! Counts a block's nodes and edges for the summary. Summed over the blocks, they are the whole graph's.

use rayon::prelude::*;

use super::counters::{self, Counter, Counters};
use crate::graph::Csr;

/// The edges in sorted `lists`. A `symmetric` edge stands in two lists, and counts in that of its first end:
/// `level(list)` is the first item that does not come before the list's own node.
pub fn edges(lists: &Csr, symmetric: bool, level: impl Fn(u32) -> u32 + Sync) -> usize {
    let upward = |list: u32| {
        let (items, level) = (lists.get(list), level(list));
        items.len() - items.partition_point(|&item| item < level)
    };
    if symmetric { (0..lists.count()).into_par_iter().map(upward).sum() } else { lists.items.len() }
}

/// Counts the `edges` of a job that drops none but repeats, and the nodes with these `degrees`.
pub fn count_graph(counters: &Counters, edges: usize, degrees: impl Iterator<Item = u32>) {
    counters.add(counters::DISTINCT_EDGES, edges);
    counters.add(counters::EDGES, edges);
    count_nodes(counters, degrees);
}

pub fn count_nodes(counters: &Counters, degrees: impl Iterator<Item = u32>) {
    counters.add(counters::NODES, count_by_bit_length(counters, counters::DEGREES, degrees.map(|degree| (degree, 1))));
}

/// Adds each amount to `series`, at the bit length of its key. Returns the total.
pub fn count_by_bit_length(counters: &Counters, series: Counter, amounts: impl Iterator<Item = (u32, usize)>) -> usize {
    let mut sums = [0; u32::BITS as usize + 1];
    for (key, amount) in amounts {
        sums[(u32::BITS - key.leading_zeros()) as usize] += amount;
    }
    for (bits, sum) in sums.into_iter().enumerate().filter(|&(_, sum)| sum > 0) {
        counters.add_at(series, bits, sum);
    }
    sums.iter().sum()
}
