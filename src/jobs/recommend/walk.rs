//! Between the two halves of the walk in blocks.
//!
//! The first half leaves each block its users' nearest nodes, as `Own`. Those may lie in any block, so one small round
//! asks their owners for their lists, as `State`. The second half then runs like the first.

use anyhow::Result;
use itertools::Itertools;

use crate::graph::ids::Ranking;
use crate::kernels::recommend::{Nearest, Suggestions};
use crate::rounds::plan::Plan;
use crate::rounds::records::{Reader, Section};
use crate::rounds::split::block::Border;
use crate::rounds::task::Task;

/// The nearest nodes of a `block`'s users, as voters, and the node of each voter.
pub fn read_nearest(plan: &Plan, block: u32, input: &mut Reader) -> Result<(Nearest, Vec<u32>)> {
    let (first, end) = (plan.state.offsets[block as usize], plan.state.offsets[block as usize + 1]);
    let mut nearest = Nearest::from_user(0);
    while let Some(found) = input.take::<Suggestions>(Section::Own)? {
        nearest.extend(found, first);
    }
    nearest.pad(end - first);
    let voters = Ranking::of(&[&nearest.lists.items], u32::MAX);
    voters.apply(&mut nearest.lists.items);
    Ok((nearest, voters.members()))
}

/// Mapper: the nearest nodes to requests for their lists.
pub fn ask_for_lists(Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    while let Some(block) = input.next_block()? {
        out.greet(block)?;
        let (_, voters) = read_nearest(plan, block, input)?;
        for (owner, nodes) in &voters.into_iter().chunk_by(|&node| plan.state.owner(node)) {
            let nodes = nodes.map(|node| node - plan.state.offsets[owner as usize]).collect();
            out.send(owner, Section::State, format_args!("{block:04}"), &Border { block, nodes })?;
        }
    }
    Ok(())
}
