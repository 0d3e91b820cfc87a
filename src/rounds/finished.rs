//! What a job learns about a finished round.

use anyhow::Result;
use clap::ValueEnum;

use super::counters::Totals;
use super::plan::State;
use super::records::{Packed, Reader, Section};
use super::store::Store;

/// What a round is for, as its script declares.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// Tries to solve the graph in one block
    Whole,
    /// Samples the input, so that blocks can be chosen
    Survey,
    /// Stores the graph, which is kept to the end
    Graph,
    /// Is repeated until the job's stopping rule holds
    Superstep,
    /// Leaves its output to the next round
    Plain,
    /// Writes the result's rows
    Result,
}

/// A round that has just ended.
pub struct Finished<'a> {
    pub kind: Kind,
    pub counted: Totals,
    pub(super) store: &'a dyn Store,
    pub(super) folder: String,
    pub(super) report_prefix: String,
}

impl Finished<'_> {
    /// Whether it adds to a graph that an earlier round has stored.
    pub fn adds_to_graph(&self, state: &State) -> bool {
        self.kind == Kind::Graph && !state.graph.is_empty()
    }

    /// What its mappers sent with [`super::task::report`], in order of block. It costs a read of the work folder.
    pub fn reports<T: Packed>(&self) -> Result<Vec<T>> {
        let (mut records, mut reports) = (Reader::new(vec![self.store.read(&self.folder)?]), Vec::new());
        if records.seek_reports(&self.report_prefix)? {
            while let Some(report) = records.take_under(Section::Report, &self.report_prefix)? {
                reports.push(report);
            }
        }
        Ok(reports)
    }
}
