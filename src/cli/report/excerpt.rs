//! What the report takes from the result's rows.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use itertools::Itertools;

use crate::base::Bytes;
use crate::graph::ids::{Dictionary, Names};

const FIRST_ROWS: usize = 25;
const MOST_FREQUENT: usize = 10;
/// About a second's worth. The page says where it has stopped short.
const MOST_ROWS: u64 = 10_000_000;
/// Values are looked up so many at a time, so that their cache misses overlap.
const BATCH: usize = 8192;
/// A value's end, its place in the table, and its count, in vectors that grow.
const VALUE_BYTES: usize = 2 * (8 + 5 + 4);

pub struct Excerpt {
    pub first_rows: Vec<Vec<String>>,
    /// How many rows it has seen.
    pub rows: u64,
    /// The column whose values are counted, if any, and how often each has occurred.
    column: Option<usize>,
    values: Dictionary,
    counts: Vec<u32>,
    uncounted: Names,
    room: usize,
}

impl Excerpt {
    pub fn new(column: Option<usize>, memory: Bytes) -> Excerpt {
        let (first_rows, values, counts, uncounted) = Default::default();
        Excerpt { first_rows, rows: 0, column, values, counts, uncounted, room: memory.0 as usize / 4 }
    }

    pub fn add(&mut self, cells: &Names) -> ControlFlow<()> {
        self.uncounted.extend(self.column.and_then(|column| cells.iter().nth(column)));
        if self.uncounted.len() == BATCH || self.uncounted.total_bytes() > 64 * BATCH {
            self.count();
        }
        if self.first_rows.len() < FIRST_ROWS {
            self.first_rows.push(cells.iter().map(|cell| String::from_utf8_lossy(cell).into()).collect());
        }
        self.rows += 1;
        let has_room = 2 * self.values.names.total_bytes() + VALUE_BYTES * self.counts.len() < self.room;
        let wants_more =
            self.first_rows.len() < FIRST_ROWS || (self.column.is_some() && has_room && self.rows < MOST_ROWS);
        if wants_more { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn count(&mut self) {
        let indexes = self.values.intern_each(&self.uncounted);
        self.counts.resize(self.values.names.len(), 0);
        indexes.into_iter().for_each(|index| self.counts[index as usize] += 1);
        self.uncounted.clear();
    }

    /// Each of the most frequent values, and how often it has occurred.
    pub fn most_frequent(&mut self) -> Vec<Vec<String>> {
        self.count();
        let counts = self.counts.iter().map(Reverse).zip(self.values.names.iter()).k_smallest(MOST_FREQUENT);
        counts.map(|(times, value)| vec![String::from_utf8_lossy(value).into(), times.0.to_string()]).collect()
    }
}
