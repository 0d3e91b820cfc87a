//! How each block learns the nodes with most friends: as many as any of its users can need.

use std::cmp::Reverse;

use anyhow::Result;

use super::Recommend;
use super::blocks::Carried;
use crate::kernels::recommend::popular::ranked;
use crate::rounds::census;
use crate::rounds::counters::{Counter, TASK};
use crate::rounds::plan::Plan;
use crate::rounds::records::{Reader, Section, Writer};

/// Series: the nodes that may be suggested, by the bit length of their sizes.
const SIZES: Counter = Counter("Sizes");
/// The path in the `Incoming` section. It sorts before the tiles.
const POPULAR: &str = "#";

pub fn count_sizes(job: &Recommend, sizes: &[u32]) {
    census::count_by_bit_length(&TASK, SIZES, sizes.iter().take_while(|_| job.needs_popular()).map(|&size| (size, 1)));
}

/// Sends each block those of this `block`'s nodes, which have these `sizes`, that may be among the ones it needs.
pub fn send(plan: &Plan, carried: &Carried, block: u32, sizes: &[u32], out: &mut Writer) -> Result<()> {
    let nodes = ranked((0..).zip(sizes.iter().copied()).take_while(|_| !carried.popular.is_empty()));
    for &(to, needed) in &carried.popular {
        let with_at_least = |bits: usize| (bits..=32).map(|bits| plan.state.totals.at(SIZES, bits)).sum::<u64>();
        let least = (1..=32).rfind(|&bits| with_at_least(bits) >= needed as u64).map_or(1, |bits| 1 << (bits - 1));
        let hopeful = nodes.iter().take(needed).take_while(|&&node| sizes[node as usize] >= least);
        let sized: Vec<[u32; 2]> =
            hopeful.map(|&node| [plan.state.offsets[block as usize] + node, sizes[node as usize]]).collect();
        if !sized.is_empty() {
            out.send(to, Section::Incoming, format_args!("{POPULAR}{block:04}"), &sized)?;
        }
    }
    Ok(())
}

/// The popular nodes of this `block`, most friends first.
pub fn receive(carried: &Carried, block: u32, input: &mut Reader) -> Result<Vec<u32>> {
    let needed = carried.popular.iter().find(|wanted| wanted.0 == block).map_or(0, |wanted| wanted.1);
    let mut best: Vec<[u32; 2]> = Vec::new();
    while let Some(more) = input.take_under::<Vec<[u32; 2]>>(Section::Incoming, POPULAR)? {
        best.extend(more);
        best.sort_by_key(|&[node, size]| (Reverse(size), node));
        best.truncate(needed);
    }
    Ok(best.into_iter().map(|[node, _]| node).collect())
}
