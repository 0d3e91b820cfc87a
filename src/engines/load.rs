//! Reads local files into a graph in this process, for the library.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::examine::examine;
use super::local::Local;
use super::sources::Inventory;
use crate::base::failure::Failure;
use crate::formats::{self, Batch, Condition, InputOptions, NodeKind, ReadOptions, Role, Share, TableSpec};
use crate::graph::{Builder, Graph, Shelf};
use crate::jobs::Context;

/// The command line's options for reading a graph.
#[derive(Clone, Default)]
pub struct LoadOptions {
    /// What is otherwise detected.
    pub input: InputOptions,
    /// `--where`. A condition parses from the same text.
    pub conditions: Vec<Condition>,
    pub reverse: bool,
    /// `--weight`: a column's name, or its number from 1.
    pub weight_column: Option<String>,
    /// The columns are users and items, as under `--bipartite`.
    pub bipartite: bool,
    /// The IDs of more nodes, which may have no edge.
    pub extra_nodes: Vec<String>,
}

/// Reads the edges in these files and directories, by the rules of `docs/input.md`.
pub fn load(paths: &[impl AsRef<Path>]) -> Result<Graph, Failure> {
    load_with(paths, &LoadOptions::default(), &Context::default())
}

/// As [`load`], with options. Only the context's thread count applies.
pub fn load_with(paths: &[impl AsRef<Path>], options: &LoadOptions, context: &Context) -> Result<Graph, Failure> {
    let paths = paths.iter().map(AsRef::as_ref).collect_vec();
    context.run(|_| read_graph(&paths, options).map_err(Failure::from)).map(|(graph, _)| graph)
}

fn read_graph(paths: &[&Path], options: &LoadOptions) -> Result<Graph> {
    // Only a pipe needs a writable directory.
    let spool = paths.iter().any(|path| !path.is_file() && !path.is_dir()).then(tempfile::tempdir).transpose()?;
    let mut inventory = Inventory::new(spool.as_ref().map_or(Path::new("/dev/null/.spool"), |spool| spool.path()));
    inventory.add_table(&Local, paths, Role::Graph, &options.conditions)?;
    let graph = TableSpec {
        options: options.input.clone(),
        conditions: options.conditions.clone(),
        weight_column: options.weight_column.clone(),
        node_kinds: options.bipartite.then_some([NodeKind::User, NodeKind::Item]),
        ..TableSpec::default()
    };
    let reading = ReadOptions { graph, reverse: options.reverse, ..ReadOptions::default() };
    let inputs = examine(&inventory.sources, &[], &Local, &reading)?.into_iter().map(|file| file.input).collect_vec();

    let builder = Builder::default();
    let add = |shelf: &mut Shelf, batch: &mut Batch| {
        batch.add_to(&builder, shelf);
        Ok(())
    };
    let (mut shelves, tally) = formats::read(Share::Files(&inputs), &reading, Shelf::default, add, |()| Ok(()))?;
    formats::check_declared_entries(&inputs, tally.entries as u64)?;
    shelves.push(Shelf { nodes: builder.intern_ids(&options.extra_nodes), ..Shelf::default() });
    Ok(builder.finish(shelves, usize::MAX)?.expect("there is no limit on the node count"))
}
