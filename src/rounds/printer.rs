//! Writes a task's part of the result, in bounded memory however long the names are.

use std::fs::File;
use std::io::{self, Write};

use anyhow::{Context, Result};

use super::host::{Host, Side};
use super::plan::Plan;
use super::{counters, process};
use crate::formats::output::{Encoded, Output, Part};
use crate::formats::rows::{Labels, Rows};
use crate::graph::ids::{self, Names};

/// A task's open part. Only [`Sink::finish`] makes it whole.
pub struct Sink<'a> {
    part: Part<Counted>,
    file: File,
    plan: &'a Plan,
    host: &'a dyn Host,
}

struct Counted(File);

impl Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&written| counters::BYTES_WRITTEN.add_at(Side::Reduce as usize, written))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> Sink<'a> {
    pub fn open(plan: &'a Plan, host: &'a dyn Host) -> Result<Self> {
        let file = host.open_part(&plan.output.suffix())?;
        let part =
            Part::new(&plan.output, host.part_number(), plan.memory.0 as usize / 64, Counted(file.try_clone()?))?;
        Ok(Sink { part, file, plan, host })
    }

    pub fn write(&mut self, rows: Encoded) -> Result<()> {
        counters::ROWS.add(rows.rows);
        counters::GUARDED_CELLS.add(rows.guarded_cells);
        self.part.write(rows).with_context(process::destination)
    }

    pub fn finish(self) -> Result<()> {
        self.part.finish().with_context(process::destination)?;
        self.host.close_part(self.file, &self.plan.output.suffix())
    }
}

pub struct Printer<'a> {
    output: &'a Output,
    labels: Labels<'a>,
    integers: Vec<u32>,
    longest: usize,
    /// The most bytes of names to encode at once.
    limit: usize,
}

/// Rows that wait for their turn.
pub enum Prepared {
    Encoded(Result<Encoded>),
    TooLong(Rows),
}

impl<'a> Printer<'a> {
    /// See [`Labels`].
    pub fn new(plan: &'a Plan, ids: &'a Names, names: &'a Names) -> Self {
        let (labels, longest) = (Labels { ids, names, integers: &[] }, ids.longest().max(names.longest()));
        Printer { output: &plan.output, labels, integers: Vec::new(), longest, limit: plan.spare_bytes() }
    }

    /// For a result that mentions most nodes many times.
    pub fn with_integers(self) -> Self {
        Printer { integers: self.labels.ids.iter().map(ids::small).collect::<Option<_>>().unwrap_or_default(), ..self }
    }

    /// Any thread may prepare rows.
    pub fn prepare(&self, rows: Rows) -> Prepared {
        let columns = || rows.columns.iter().zip(&self.output.fields);
        let name_bytes = |(column, field): (&crate::formats::rows::Column, _)| {
            column.nodes().iter().map(|&node| self.labels.of_field(field).get(node).len()).sum::<usize>()
        };
        let fits = rows.count() < 2
            || columns().map(|(column, _)| column.nodes().len()).sum::<usize>() * self.longest <= self.limit
            || columns().map(name_bytes).sum::<usize>() <= self.limit;
        if fits {
            Prepared::Encoded(self.output.encode(&rows, Labels { integers: &self.integers, ..self.labels }))
        } else {
            Prepared::TooLong(rows)
        }
    }

    pub fn write(&self, rows: Prepared, sink: &mut Sink) -> Result<()> {
        match rows {
            Prepared::Encoded(rows) => sink.write(rows?),
            Prepared::TooLong(mut rows) => {
                let later = rows.split_off(rows.count() / 2);
                [rows, later].into_iter().try_for_each(|half| self.write(self.prepare(half), sink))
            }
        }
    }
}
