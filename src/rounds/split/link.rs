//! The round that tells each block who its far nodes are, and gives every node a global number.
//!
//! The mapper sends each of its borders to the block that it faces, and reports its size to the coordinator. The output
//! is kept as part of the stored graph. A node's global number is its block's offset plus its own, so with ranges for
//! blocks, global numbers are in ID order.

use anyhow::Result;

use super::block::Border;
use crate::graph::check_node_count;
use crate::rounds::finished::Finished;
use crate::rounds::plan::Plan;
use crate::rounds::records::{Packed, Reader, Section, Writer};
use crate::rounds::task;

/// What the paths of these messages start with. A job's own `Linked` messages come after them.
const BORDERS: &str = "a";

/// Tells the far side of a `border` its nodes, and a `note` about them.
pub fn send_border<Note: Packed>(block: u32, border: &Border, note: Note, out: &mut Writer) -> Result<()> {
    let from_here = Border { block, nodes: border.nodes.clone() };
    out.send(border.block, Section::Linked, format_args!("{BORDERS}{block:04}"), &(from_here, note))
}

/// Reports how many `nodes` a block has, with a `note` for the job's part of the coordinator.
pub fn report<Note: Packed>(plan: &Plan, block: u32, nodes: u32, note: Note, out: &mut Writer) -> Result<()> {
    task::report(plan, out, block, &((block, nodes), note))
}

/// If the `round` was this one, sets the plan's offsets, and returns each block that has nodes with its note.
pub fn take_in<Note: Packed>(round: &Finished, plan: &mut Plan) -> Result<Vec<(u32, Note)>> {
    if !round.adds_to_graph(&plan.state) {
        return Ok(Vec::new());
    }
    let (reports, mut sizes) = (round.reports::<((u32, u32), Note)>()?, vec![0; plan.blocks() as usize]);
    reports.iter().for_each(|&((block, nodes), _)| sizes[block as usize] = nodes);
    check_node_count(sizes.iter().copied().map(u64::from).sum())?;
    plan.state.offsets = vec![0];
    for nodes in sizes {
        plan.state.offsets.push(plan.state.offsets[plan.state.offsets.len() - 1] + nodes);
    }
    Ok(reports.into_iter().map(|((block, _), note)| (block, note)).collect())
}

/// The global number of each far node of the current block. `take` gets each block that has some, the first of them,
/// and that block's note.
pub fn read_far_nodes<Note: Packed>(
    plan: &Plan,
    input: &mut Reader,
    mut take: impl FnMut(u32, u32, Note),
) -> Result<Vec<u32>> {
    let mut far = Vec::new();
    while let Some((Border { block, nodes }, note)) = input.take_under(Section::Linked, BORDERS)? {
        take(block, far.len() as u32, note);
        far.extend(nodes.iter().map(|node| plan.state.offsets[block as usize] + node));
    }
    Ok(far)
}
