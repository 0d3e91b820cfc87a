//! Collects batches, from files or from the shuffle, into a whole graph, if that fits the task's memory.

use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use super::counters;
use super::needs::Size;
use super::plan::Plan;
use super::records::Section;
use super::side_data::{self, OwnNodes, SideData};
use super::task::Task;
use crate::base::failure::{Cause, Failure};
use crate::base::parallel::{lock, pipeline};
use crate::formats::{Batch, Role};
use crate::graph::{Builder, Graph, Names, Shelf};

pub struct Whole {
    pub graph: Graph,
    /// See [`crate::formats::rows::Labels::names`].
    pub names: Names,
    pub side: SideData,
}

impl Whole {
    pub fn own_nodes<'a>(&'a self, plan: &'a Plan) -> OwnNodes<'a> {
        OwnNodes { names: &self.graph.names, block: 0, partition: plan.partition() }
    }
}

/// What one thread has collected.
#[derive(Default)]
struct Collected {
    shelf: Shelf,
    side: Vec<Batch>,
}

struct Loader<'a> {
    plan: &'a Plan,
    builder: Builder,
    size: Mutex<Size>,
}

/// Reads the user's files.
pub fn from_files(task: &mut Task) -> Result<Whole> {
    let loader = Loader { plan: task.plan, builder: Builder::default(), size: Mutex::default() };
    let collected =
        task.files.read(Collected::default, |collected, batch| loader.add(collected, batch), |()| Ok(()))?;
    loader.finish(collected)
}

/// Reads the batches that were sent to the one block.
pub fn from_records(task: &mut Task) -> Result<Whole> {
    let loader = Loader { plan: task.plan, builder: Builder::default(), size: Mutex::default() };
    let (input, add) = (&mut task.input, |collected: &mut _, mut batch| loader.add(collected, &mut batch));
    let collected = pipeline(Collected::default, |_| input.take::<Batch>(Section::Batch), add, |()| Ok(()))?;
    loader.finish(collected)
}

fn too_large() -> Failure {
    Cause::OutOfMemory.failure("the graph does not fit one block")
}

fn check(plan: &Plan, size: Size) -> Result<()> {
    ensure!(plan.need(size, &[plan.needs.one_block]) <= plan.usable_memory(), too_large());
    Ok(())
}

impl Loader<'_> {
    fn add(&self, collected: &mut Collected, batch: &mut Batch) -> Result<()> {
        let (mut links, mut side_bytes) = (0, 0);
        if batch.role == Role::Graph {
            batch.add_to(&self.builder, &mut collected.shelf);
            links = batch.pairs.len() + batch.nodes.len();
        } else {
            collected.side.push(batch.clone());
            side_bytes = side_data::bytes(batch);
            if Some(batch.role) == self.plan.needs.adds_nodes {
                batch.add_to(&self.builder, &mut collected.shelf);
            }
        }
        let (size, (names, name_bytes)) = (&mut *lock(&self.size), self.builder.interner.size());
        (size.links, size.side_bytes) = (size.links + links as f64, size.side_bytes + side_bytes as f64);
        (size.nodes, size.name_bytes) = (names as f64, name_bytes as f64);
        check(self.plan, *size)
    }

    fn finish(self, collected: Vec<Collected>) -> Result<Whole> {
        let (mut shelves, mut side) = (Vec::new(), SideData::default());
        for one in collected {
            shelves.push(one.shelf);
            side.batches.extend(one.side);
        }
        let (plan, size) = (self.plan, *lock(&self.size));
        let most = size.nodes as usize + plan.room_for_nodes(size, &[plan.needs.one_block]);
        let mut graph = self.builder.finish(shelves, most)?.with_context(too_large)?;
        check(plan, Size { nodes: graph.names.len() as f64, name_bytes: graph.names.total_bytes() as f64, ..size })?;
        side.count_matches(plan, &graph.names);
        let removed = side.removed(&graph.names);
        counters::REMOVED_NODES.add(removed.len());
        graph.remove(&removed);
        let names = if plan.has_names { side.take_names(&graph.names)? } else { Names::default() };
        Ok(Whole { graph, names, side })
    }
}
