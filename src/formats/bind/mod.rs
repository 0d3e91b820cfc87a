//! Binds a table's role to its columns, whatever the file's format: by an option, by a name, or by position.
//!
//! Values may veto a binding. They never choose another, so a table that the rules do not settle is refused.

mod graph_sample;
mod kinds;
pub mod names;
mod pair;
mod single;

use std::fmt::{self, Display};

use anyhow::{Context, Result, ensure};
pub use graph_sample::GraphSample;
use itertools::Itertools;
pub use kinds::*;
use serde::{Deserialize, Serialize};

use super::convert::IdRule;
use super::{Condition, Content, TableSpec};
use crate::graph::Names;

/// All that a file is read by, apart from its own bytes.
#[derive(Clone, Copy)]
pub struct TableContext<'a> {
    pub spec: &'a TableSpec,
    /// The partition columns that all files of the table have, each with some of its values.
    pub partitions: &'a [(String, Names)],
    /// For a side file that is matched against the graph.
    pub graph: Option<&'a GraphSample>,
}

/// The columns that a decoder has found.
pub struct Table<'a> {
    /// In the order of their positions.
    pub columns: Vec<Column>,
    pub has_header: bool,
    /// JSON's keys have no order, so no position.
    pub is_ordered: bool,
    /// The values at the head of the column with this index, without the missing ones.
    pub get_sample: &'a dyn Fn(usize) -> Names,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// None for a partition.
    pub index: Option<usize>,
    pub is_string: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub content: Content,
    pub first: Column,
    /// An edge's target, or a side file's other ID or name.
    pub second: Option<Column>,
    pub number: Option<Column>,
    /// Gephi's column that marks an edge as undirected.
    pub direction: Option<Column>,
    pub conditions: Vec<(Column, Condition)>,
    /// What the head showed of the IDs in `first` and `second`.
    pub rules: [IdRule; 2],
    /// The file declares that each edge holds both ways.
    pub is_symmetric: bool,
    pub skips_bad_rows: bool,
}

/// Columns are known here by their positions in `columns`, where the partitions come last.
struct Binder<'a> {
    table: &'a Table<'a>,
    context: TableContext<'a>,
    columns: Vec<Column>,
    /// Those that may be bound: all but a row index and `--weight`.
    free: Vec<usize>,
}

pub fn bind(table: &Table, context: TableContext) -> Result<Binding> {
    let (spec, mut columns) = (context.spec, table.columns.clone());
    let partitions = context.partitions.iter().map(|(name, _)| Column { name: name.clone(), ..Column::default() });
    columns.extend(partitions.filter(|it| !table.columns.iter().any(|own| own.name.eq_ignore_ascii_case(&it.name))));
    let mut binder = Binder { table, context, columns, free: Vec::new() };
    let weight = spec.weight_column.as_ref().map(|name| binder.resolve("weight", name)).transpose()?;
    let has_row_index = table.has_header && binder.columns.len() > if spec.content == Content::Edges { 2 } else { 1 };
    let is_free = |&it: &usize| Some(it) != weight && !(has_row_index && names::is_row_index(binder.get_name(it)));
    binder.free = (0..binder.columns.len()).filter(is_free).collect();

    let chosen: Vec<usize> = match (&spec.options.columns, context.graph) {
        (Some(given), _) => given.iter().map(|name| binder.resolve("columns", name)).try_collect()?,
        (None, Some(graph)) if spec.content != Content::ExcludedPairs => binder.choose_single(graph)?,
        (None, _) => binder.choose_pair()?.into(),
    };
    ensure!(chosen.iter().chain(&weight).all_unique(), "one column cannot be two of the IDs and --weight");
    let mut binding = Binding { content: spec.content, ..Binding::default() };
    let get_column = |&position: &usize| binder.columns[position].clone();
    (binding.first, binding.second) = (get_column(&chosen[0]), chosen.get(1).map(get_column));
    binding.number = binding.second.take_if(|_| spec.content.has_numbers()).or(weight.as_ref().map(get_column));
    binding.skips_bad_rows = spec.options.skip_bad_lines;
    for condition in &spec.conditions {
        let position = binder.resolve("where", &condition.column)?;
        let mut column = get_column(&position);
        column.is_string |= chosen.contains(&position) && Some(&column) != binding.number.as_ref();
        // A partition that fails a condition is never opened.
        binding.conditions.extend(column.index.map(|_| (column, condition.clone())));
    }
    let samples = [0, chosen.len() - 1].map(|end| binder.get_sample(chosen[end]));
    if let Some(graph) = context.graph {
        binding.rules = graph.get_rules(spec);
        return Ok(binding);
    }
    binder.check_edge_values(&chosen, &samples)?;
    binding.rules = IdRule::infer(&samples, table.has_header, spec)?;
    let is_direction =
        |cell: &[u8]| [&b"directed"[..], b"undirected", b"mutual"].contains(&&*cell.to_ascii_lowercase());
    let direction = names::find_name(&binder.list_names(), "type");
    binding.direction = direction.filter(|&it| binder.get_sample(it).iter().all(is_direction)).as_ref().map(get_column);
    Ok(binding)
}

impl Binder<'_> {
    fn get_name(&self, position: usize) -> &str {
        &self.columns[position].name
    }

    fn list_names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    fn get_sample(&self, position: usize) -> Names {
        let Column { name, index, .. } = &self.columns[position];
        let partition = || self.context.partitions.iter().find(|it| it.0 == *name).map(|it| it.1.clone());
        index.map(self.table.get_sample).or_else(partition).unwrap_or_default()
    }

    fn get_kinds(&self, position: usize) -> KindSet {
        classify(&self.get_sample(position))
    }

    /// The position of the `column` that the user gave to `option`, by number or by name.
    fn resolve(&self, option: &str, column: &str) -> Result<usize> {
        let position = match column.parse::<usize>() {
            Ok(number) => self.columns.iter().position(|it| it.index.is_some_and(|index| index + 1 == number)),
            Err(_) => names::find_name(&self.list_names(), column),
        };
        let (option, columns) = (self.context.spec.format_option(option), self.columns.iter().take(40).join(", "));
        let found = position.with_context(|| format!("{option}: there is no column {column:?} among {columns}"))?;
        let is_moved = column.parse::<usize>().is_ok() && !self.table.columns.is_sorted_by_key(|it| it.index);
        ensure!(!is_moved, "{option}: pandas stores its index last and shows it first, so give the columns by name");
        Ok(found)
    }

    /// Lists the columns with the option to pass. It gives no example, since none is certain to be right.
    fn refuse(&self, reason: impl Display) -> String {
        let spec = self.context.spec;
        let arguments = match spec.content {
            Content::Edges | Content::ExcludedPairs if spec.node_kinds.is_some() && !spec.is_side_file => "USER,ITEM",
            Content::Edges => "SOURCE,TARGET",
            Content::Ids | Content::ExcludedIds => "ID",
            Content::ExcludedIdsOrPairs => "ID or --side-columns ID,OTHER_ID",
            Content::ExcludedPairs => "USER,CANDIDATE",
            Content::IdsWithOptionalWeight => "ID or --side-columns ID,WEIGHT",
            Content::IdsWithNumber => "ID,NUMBER",
            Content::IdsWithName => "ID,NAME",
        };
        let (option, columns) = (spec.format_option("columns"), self.columns.iter().take(40).join(", "));
        let alternative = if spec.is_side_file { ", or --side-delimiter" } else { ", or --format adjacency for lists" };
        let alternative = if self.table.has_header { "" } else { alternative };
        format!("{reason}; pass {option} {arguments}, from the columns {columns}{alternative}")
    }
}

impl Column {
    pub fn new(index: usize, name: &str) -> Column {
        Column { name: name.into(), index: Some(index), is_string: false }
    }

    /// A column with no name.
    pub fn at(index: usize) -> Column {
        Column::new(index, "")
    }
}

impl Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.index {
            Some(index) if self.name.is_empty() => write!(f, "{}", index + 1),
            Some(_) => write!(f, "{:?}", self.name),
            None => write!(f, "{:?} (a partition)", self.name),
        }
    }
}

impl Binding {
    pub fn list_columns(&mut self) -> impl Iterator<Item = &mut Column> {
        let optional = [&mut self.second, &mut self.number, &mut self.direction].into_iter().flatten();
        [&mut self.first].into_iter().chain(optional).chain(self.conditions.iter_mut().map(|it| &mut it.0))
    }

    /// Those of `first` and `second`, unless they are partitions.
    pub fn get_id_indices(&self) -> [Option<usize>; 2] {
        [self.first.index, self.second.as_ref().and_then(|it| it.index)]
    }

    /// Whether a reader that never saw the header would bind the same IDs.
    pub fn has_leading_ids(&self) -> bool {
        self.get_id_indices() == [Some(0), Some(1)]
    }
}

impl Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let first = &self.first;
        match (&self.second, self.content) {
            (None, _) => write!(f, "IDs in column {first}")?,
            (Some(second), Content::Edges) => write!(f, "columns {first} -> {second}")?,
            (Some(second), Content::IdsWithName) => write!(f, "IDs in column {first}, names in {second}")?,
            (Some(second), Content::ExcludedIdsOrPairs) => write!(f, "IDs in column {first}, any others in {second}")?,
            (Some(second), _) => write!(f, "pairs in columns {first} and {second}")?,
        }
        self.number.iter().try_for_each(|column| write!(f, ", weights in {column}"))?;
        self.direction.iter().try_for_each(|column| write!(f, ", both ways where {column} says undirected"))
    }
}
