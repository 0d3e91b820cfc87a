//! Typed rows, which jobs make and output formats write.

use std::cell::OnceCell;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::graph::{Csr, Names};

/// Some rows of a result, column by column. Nodes are numbers into a list of names that comes with them.
#[derive(Default)]
pub struct Rows {
    pub columns: Vec<Column>,
}

pub enum Column {
    Nodes(Vec<u32>),
    /// A list for each row. It can only be the last column.
    NodeLists(Csr),
    Counts(Vec<u32>),
    Numbers(Vec<f64>),
    /// Measured fractions, of which six decimals mean something.
    Shares(Vec<f64>),
}

/// A column of a job's result.
#[derive(Clone, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    /// Whether `--names` applies to its nodes.
    pub takes_names: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Node,
    NodeList,
    Count,
    Number,
}

impl Field {
    fn new(name: &str, kind: Kind) -> Field {
        Field { name: name.into(), kind, takes_names: true }
    }

    pub fn node(name: &str) -> Field {
        Field::new(name, Kind::Node)
    }

    pub fn list(name: &str) -> Field {
        Field::new(name, Kind::NodeList)
    }

    pub fn count(name: &str) -> Field {
        Field::new(name, Kind::Count)
    }

    pub fn number(name: &str) -> Field {
        Field::new(name, Kind::Number)
    }
}

/// What is printed for each node.
#[derive(Clone, Copy)]
pub struct Labels<'a> {
    pub ids: &'a Names,
    /// Under `--names`, each node's name or else its ID. Otherwise empty.
    pub names: &'a Names,
    /// The values of the IDs, if all are small integers; or empty. They are quicker to fetch than their text.
    pub integers: &'a [u32],
}

impl<'a> Labels<'a> {
    pub fn of_ids(ids: &'a Names) -> Self {
        Labels { ids, names: ids, integers: &[] }
    }

    pub fn of_field(self, field: &Field) -> &'a Names {
        if self.has_names(field) { self.names } else { self.ids }
    }

    fn has_names(self, field: &Field) -> bool {
        field.takes_names && !self.names.is_empty()
    }
}

impl Column {
    fn len(&self) -> usize {
        match self {
            Column::Nodes(values) | Column::Counts(values) => values.len(),
            Column::Numbers(values) | Column::Shares(values) => values.len(),
            Column::NodeLists(lists) => lists.count() as usize,
        }
    }

    /// Every mention of a node.
    pub fn nodes(&self) -> &[u32] {
        match self {
            Column::Nodes(nodes) | Column::NodeLists(Csr { items: nodes, .. }) => nodes,
            _ => &[],
        }
    }

    pub fn nodes_mut(&mut self) -> &mut [u32] {
        match self {
            Column::Nodes(nodes) | Column::NodeLists(Csr { items: nodes, .. }) => nodes,
            _ => &mut [],
        }
    }
}

impl Rows {
    pub fn count(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }

    /// Removes and returns the rows from `row` on.
    pub fn split_off(&mut self, row: usize) -> Rows {
        let split = |column: &mut Column| match column {
            Column::Nodes(nodes) => Column::Nodes(nodes.split_off(row)),
            Column::NodeLists(lists) => Column::NodeLists(lists.split_off(row as u32)),
            Column::Counts(counts) => Column::Counts(counts.split_off(row)),
            Column::Numbers(numbers) => Column::Numbers(numbers.split_off(row)),
            Column::Shares(shares) => Column::Shares(shares.split_off(row)),
        };
        Rows { columns: self.columns.iter_mut().map(split).collect() }
    }

    pub(super) fn cells<'a>(&'a self, fields: &[Field], labels: Labels<'a>) -> Cells<'a> {
        let cells = |(column, field): (&'a Column, &Field)| {
            let (nodes, names) = (column.nodes(), labels.of_field(field));
            let has_integers = !labels.integers.is_empty() && !labels.has_names(field);
            let integers = has_integers.then(|| nodes.iter().map(|&node| labels.integers[node as usize]).collect());
            ColumnCells { column, nodes, names, integers, is_scattered: is_scattered(nodes), fetched: OnceCell::new() }
        };
        Cells { rows: self.count(), columns: self.columns.iter().zip_eq(fields).map(cells).collect() }
    }
}

/// Whether the names of `nodes` lie too far apart for the processor to fetch them ahead.
fn is_scattered(nodes: &[u32]) -> bool {
    const NEAR: usize = 4;
    !nodes.is_sorted() || matches!(nodes, [first, .., last] if (last - first) as usize > NEAR * nodes.len())
}

/// Rows with their names, as output formats see them.
pub(super) struct Cells<'a> {
    pub rows: usize,
    pub columns: Vec<ColumnCells<'a>>,
}

pub(super) struct ColumnCells<'a> {
    pub column: &'a Column,
    nodes: &'a [u32],
    names: &'a Names,
    /// The values of its nodes: see [`Labels::integers`].
    pub integers: Option<Vec<u32>>,
    is_scattered: bool,
    fetched: OnceCell<Option<Names>>,
}

/// A node is its place among those that the column mentions.
pub(super) enum Cell {
    Node(usize),
    List(Range<usize>),
    Figure(Figure),
}

pub(super) enum Figure {
    Count(u32),
    Number(f64),
    Share(f64),
}

impl ColumnCells<'_> {
    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell {
        match self.column {
            Column::Nodes(_) => Cell::Node(row),
            Column::NodeLists(lists) => Cell::List(lists.span(row as u32)),
            Column::Counts(counts) => Cell::Figure(Figure::Count(counts[row])),
            Column::Numbers(numbers) => Cell::Figure(Figure::Number(numbers[row])),
            Column::Shares(shares) => Cell::Figure(Figure::Share(shares[row])),
        }
    }

    #[inline(always)]
    fn locate(&self, node: usize) -> (&Names, u32) {
        // Names that lie far apart are fetched all at once, so that their cache misses overlap.
        let fetch = || self.is_scattered.then(|| self.names.select(self.nodes.iter().copied()));
        self.fetched
            .get_or_init(fetch)
            .as_ref()
            .map_or_else(|| (self.names, self.nodes[node]), |fetched| (fetched, node as u32))
    }

    #[inline(always)]
    pub fn name(&self, node: usize) -> &[u8] {
        let (names, index) = self.locate(node);
        names.get(index)
    }

    #[inline(always)]
    pub fn copy_name(&self, node: usize, text: &mut Vec<u8>) {
        if let Some(integers) = self.integers.as_ref().filter(|_| self.is_scattered) {
            return text.extend_from_slice(itoa::Buffer::new().format(integers[node]).as_bytes());
        }
        let (names, index) = self.locate(node);
        names.copy_to(index, text);
    }
}

impl Figure {
    #[inline(always)]
    pub fn write(self, text: &mut Vec<u8>) {
        match self {
            Figure::Count(count @ ..10) => text.push(b'0' + count as u8),
            Figure::Count(count) => text.extend_from_slice(itoa::Buffer::new().format(count).as_bytes()),
            Figure::Number(number) => text.extend_from_slice(ryu::Buffer::new().format(number).as_bytes()),
            Figure::Share(share) => text.extend(format!("{share:.6}").bytes()),
        }
    }
}
