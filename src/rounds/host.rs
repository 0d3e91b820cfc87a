//! What an engine provides to a task.

use std::fs::File;

use anyhow::Result;

use super::counters::Totals;
use super::plan::Work;
use super::process::{self, Container};
use crate::formats::{Input, Share, Stream};

/// An engine, as its tasks see it.
pub trait Host: Send + Sync {
    /// None on the machine that started the run.
    fn container(&self) -> Option<Container>;

    /// Whether the round fails if this attempt does.
    fn is_last_attempt(&self) -> bool {
        false
    }

    /// The part of the user's files that this task reads.
    fn share<'a>(&self, inputs: &'a [Input]) -> Result<Share<'a>>;

    /// This task's part of a stored folder.
    fn stored_part(&self, work: &Work, folder: &str) -> Result<Stream<'static>>;

    /// Which part of a round's output this task writes.
    fn part_number(&self) -> u32;

    /// Where its part of the result goes, whose name will have this `suffix`.
    fn open_part(&self, _suffix: &str) -> Result<File> {
        process::stdout()
    }

    /// Takes back the finished part.
    fn close_part(&self, _part: File, _suffix: &str) -> Result<()> {
        Ok(())
    }

    /// Hands the task's counters to the engine, which adds up those of a round.
    fn report(&self, counted: &Totals) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Map,
    Reduce,
}
