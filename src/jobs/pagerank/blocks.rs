//! PageRank over stored sub-graphs: storing them, and the two stages of a superstep.
//!
//! The mapper ([`send`]) solves its block against the inflow that it assumes, and sends on what leaves the block. The
//! reducer ([`gather`]) sums the new inflow, which also gives it the residual. It reads the block's borders and history
//! from its own last output, so those never cross the shuffle. Memory: the links inside a block, and a few vectors over
//! its own nodes. The links that leave it are streamed.

use anyhow::{Context, Result};
use itertools::Itertools;

use super::coordinator::{DEPTH, Progress, Sum, count_priors};
use super::records::{Coarse, Exits, Flows, Nodes, Reals, Solved};
use super::{PageRank, SideValues, order};
use crate::base::compensated_sum::sum_compensated;
use crate::graph::{BitSet, Keyed};
use crate::kernels::pagerank::mixing::{CHUNK, History, sum_in_lanes};
use crate::kernels::pagerank::subgraph::{self, DANGLING, Priors, SubGraph, add_jumps, distance};
use crate::rounds::census;
use crate::rounds::counters::TASK;
use crate::rounds::plan::Plan;
use crate::rounds::records::{Reader, Section, Writer};
use crate::rounds::split::block::{Block, Border};
use crate::rounds::task::Task;

/// Exits are stored in parts of about so many links, which threads take in turn.
const PART_LINKS: u32 = 1 << 16;

/// Paths in the `SubGraph` section.
const NODES: &str = "a";
const WARM_START: &str = "b";
const LINKS: &str = "c";
/// Paths in the `State` section.
const FLOWS: &str = "a";
const STEPS: &str = "b";
const RESIDUALS: &str = "c";

/// Writes a block's `Border`s, its `SubGraph`, and its exits as `Outgoing`.
pub fn store(job: &PageRank, plan: &Plan, mut block: Block, out: &mut Writer) -> Result<()> {
    let SideValues { teleport, warm_start } = job.side_values(&block.side, &block.own_nodes(plan))?;
    let mut lists = std::mem::take(&mut block.links).into_lists(Keyed::ByTarget, block.far_nodes());
    let link_counts = lists.occurrences(block.nodes().end);
    let ((first_inside, inside), number) = (block.inside(), block.number);
    let level = |list: u32| {
        list.checked_sub(first_inside).map_or(0, |place| inside.get(place as usize).copied().unwrap_or(u32::MAX))
    };
    census::count_graph(&TASK, census::edges(&lists, job.undirected, level), link_counts.iter().copied());
    let slots = subgraph::slots(link_counts.iter().map(|&links| links > 0));
    count_priors(Priors { teleport: &teleport, warm_start: &warm_start }.sums(&slots));

    let own_lists = (first_inside..).zip(inside.iter().copied());
    let subgraph = SubGraph::new(&mut lists, own_lists.clone(), &slots, &link_counts, job.damping)
        .map_err(|error| super::describe_error(job.options(), error))?;
    // Inside the block, only the links to dangling nodes are exits.
    let (lists_to_dangling, dangling): (Vec<u32>, _) =
        own_lists.filter(|&(_, node)| slots[node as usize] >= DANGLING).unzip();
    if let Some(border) = block.borders.iter_mut().find(|border| border.block == number) {
        border.nodes = dangling;
    }
    block.store_borders(out)?;
    let mut linking = BitSet::new(slots.len());
    block.nodes().filter(|&node| slots[node as usize] < DANGLING).for_each(|node| linking.insert(node));
    out.send(number, Section::SubGraph, NODES, &Nodes { count: block.nodes().end, linking, teleport })?;
    out.send(number, Section::SubGraph, WARM_START, &warm_start)?;
    out.send(number, Section::SubGraph, LINKS, &subgraph)?;
    drop(subgraph);

    for run in &block.far {
        let targets = if run.block == number { lists_to_dangling.clone() } else { run.nodes.clone().collect() };
        let parts =
            targets.chunk_by(|&a, &b| lists.starts[a as usize] / PART_LINKS == lists.starts[b as usize] / PART_LINKS);
        for (part, targets) in (0..).zip(parts) {
            let exits = Exits { to: run.block, part, lists: subgraph::exits(&lists, targets.iter().copied(), &slots) };
            out.send(number, Section::Outgoing, format_args!("{:04}{part:06x}", run.block), &exits)?;
        }
    }
    Ok(())
}

/// Mapper: a block's stored graph and `State` to what flows from it, as `Incoming` for other blocks.
pub fn send(job: &PageRank, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let (progress, is_first) = (Progress::of(&plan.state)?, plan.state.supersteps == 0);
    let width = progress.width(job);
    while let Some(block) = input.next_block()? {
        // The reducer keeps the borders from here on, each before the inflow that follows it.
        while is_first && let Some(border) = input.take::<Border>(Section::Border)? {
            out.send(block, Section::Incoming, format_args!("{:04}a", border.block), &border)?;
        }
        let nodes: Nodes = input.expect(Section::SubGraph)?;
        let warm_start: Vec<f64> = if is_first {
            input.expect(Section::SubGraph)?
        } else {
            input.skip(Section::SubGraph, WARM_START).map(|()| Vec::new())?
        };
        let subgraph: SubGraph = input.expect(Section::SubGraph)?;
        let (priors, teleport) =
            (Priors { teleport: &nodes.teleport, warm_start: &warm_start }, teleport(&nodes, &progress));

        let mut assumed = vec![0.0; subgraph.divisors.len()];
        let (mut x, mut dangling) = (Vec::new(), Vec::new());
        if is_first {
            x.extend(nodes.linking().map(|node| priors.start(node, &progress.sums, &job.options())));
        } else {
            let flows: Flows = input.expect(Section::State)?;
            let steps = input.expect::<Coarse>(Section::State)?.0;
            History { last: flows.outer.values, steps, ..History::default() }.blend(&progress.mixer, &mut assumed);
            (x, dangling) = (flows.inner.values, flows.dangling.values);
        }
        add_jumps(&mut assumed, progress.jump, &teleport);
        if !is_first {
            x.iter_mut().zip(&assumed).for_each(|(x, assumed)| *x += assumed);
        }

        let mut solver = subgraph.solver(job.damping, x);
        // A warm start knows its ranks but not their inflow, so its first superstep only sends them.
        if job.iterations.is_none() && warm_start.is_empty() {
            solver.settle(&assumed, enough_shrinkage(&subgraph));
        }
        let inner = solver.product();
        let send_exits = |Exits { to, part, lists }| {
            let (mut draft, amounts) = (Writer::draft(plan), Reals::rounded(solver.table.gather_short(&lists), width));
            draft.send(to, Section::Incoming, format_args!("{block:04}b{part:06x}"), &amounts)?;
            Ok(draft)
        };
        input.for_each((Section::Outgoing, ""), send_exits, |draft| out.append(draft))?;

        let x = solver.x;
        Sum::Mass.add(0, sum(&x));
        order::report_estimates(plan, block, (&nodes, &x, &dangling), &progress, out)?;
        let mut explained: Vec<f64> = x.iter().zip(&inner).map(|(x, inner)| x - inner).collect();
        add_jumps(&mut explained, -progress.jump, &teleport);
        let [inner, explained] = [inner, explained].map(|values| Reals::rounded(values, width));
        out.send(block, Section::Own, "", &Solved { nodes, inner, explained })?;
    }
    Ok(())
}

/// A block is solved until its change has shrunk by this factor. More would be wasted, since what comes from other
/// blocks will change again.
fn enough_shrinkage(subgraph: &SubGraph) -> f64 {
    let (links, inside) =
        (subgraph.divisors.iter().map(|&links| f64::from(links)).sum::<f64>(), subgraph.inner.lists.items.len());
    (0.2 * (1.0 - inside as f64 / links).max(0.0).powi(2)).max(0.003)
}

/// `v` over the linking nodes. One number stands for all, if they are equal.
fn teleport(nodes: &Nodes, progress: &Progress) -> Vec<f64> {
    let priors = Priors { teleport: &nodes.teleport, warm_start: &[] };
    let linking = nodes.linking().take(if nodes.teleport.is_empty() { 1 } else { usize::MAX });
    linking.map(|node| priors.teleport(node, &progress.sums)).collect()
}

fn sum(values: &[f64]) -> f64 {
    sum_compensated(values.chunks(CHUNK).map(|chunk| sum_in_lanes(chunk, chunk, |value, _| value)))
}

/// Reducer: a block's inflows and its last `State` to the next, and sums for the coordinator.
pub fn gather(job: &PageRank, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let progress = Progress::of(&plan.state)?;
    while let Some(block) = input.next_block()? {
        let Solved { nodes, inner, explained } = input.expect(Section::Own)?;
        let inflow = sum_inflows(block, nodes.count, input, out)?;
        let pick = |nodes: &mut dyn Iterator<Item = u32>| {
            Reals::rounded(nodes.map(|node| inflow[node as usize]).collect(), inner.width)
        };
        let (mut outer, dangling) = (pick(&mut nodes.linking()), pick(&mut nodes.dangling()));
        drop(inflow);
        Sum::LinkingFlow.add(0, sum(&inner.values) + sum(&outer.values));
        Sum::DanglingFlow.add(0, sum(&dangling.values));
        Sum::Residual.add(0, distance(&outer.values, &explained.values));

        let mut history = History { is_coarse: true, ..History::default() };
        if job.iterations.is_none() {
            if let Some(last) = input.take::<Flows>(Section::State)? {
                let (Coarse(steps), Coarse(residuals)) = (input.expect(Section::State)?, input.expect(Section::State)?);
                history = History { last: last.outer.values, steps, residuals, ..history };
            }
            let measures = history.push(&explained.values, &mut outer.values, progress.mixer.memory(DEPTH));
            outer.values = std::mem::take(&mut history.last);
            measures.products.into_iter().enumerate().for_each(|(index, product)| Sum::Products.add(index, product));
            let (teleport, mut along, mut squared) = (teleport(&nodes, &progress), 0.0, 0.0);
            for (&residual, v) in history.residuals.last().into_iter().flatten().zip(teleport.iter().cycle()) {
                (along, squared) = (along + f64::from(residual) * v, squared + v * v);
            }
            Sum::AlongTeleport.add(0, along);
            Sum::TeleportSquared.add(0, squared);
        }
        out.send(block, Section::State, FLOWS, &Flows { inner, outer, dangling })?;
        out.send(block, Section::State, STEPS, &Coarse(history.steps))?;
        out.send(block, Section::State, RESIDUALS, &Coarse(history.residuals))?;
    }
    Ok(())
}

/// What flows into each of so many `nodes` along exits. Passes the borders on to the next superstep.
fn sum_inflows(block: u32, nodes: u32, input: &mut Reader, out: &mut Writer) -> Result<Vec<f64>> {
    let mut inflow = vec![0.0; nodes as usize];
    while let Some(border) = input.take::<Border>(Section::Incoming)? {
        let (mut targets, parts) = (&border.nodes[..], format!("{:04}b", border.block));
        while let Some(Reals { values, .. }) = input.take_under(Section::Incoming, &parts)? {
            for (&node, amount) in
                targets.split_off(..values.len()).context("more inflow than border")?.iter().zip(values)
            {
                inflow[node as usize] += amount;
            }
        }
        out.send(block, Section::Incoming, format_args!("{:04}a", border.block), &border)?;
    }
    Ok(inflow)
}

/// The current block's ranks by node, from the stored graph and the last superstep.
pub fn read_ranks(input: &mut Reader, progress: &Progress) -> Result<Vec<f64>> {
    let nodes: Nodes = input.expect(Section::SubGraph)?;
    let Flows { inner, outer, dangling } = input.expect(Section::State)?;
    let mut ranks = vec![0.0; nodes.count as usize];
    let linking = nodes.linking().zip_eq(inner.values.iter().zip(&outer.values).map(|(inner, outer)| inner + outer));
    linking.chain(nodes.dangling().zip(dangling.values)).for_each(|(node, inflow)| ranks[node as usize] = inflow);
    let priors = Priors { teleport: &nodes.teleport, warm_start: &[] };
    let teleport =
        (0..nodes.teleport.len().max(1) as u32).map(|node| priors.teleport(node, &progress.sums)).collect_vec();
    add_jumps(&mut ranks, progress.last_jump(), &teleport);
    ranks.iter_mut().for_each(|rank| *rank /= progress.total);
    Ok(ranks)
}
