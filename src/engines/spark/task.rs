//! What a stage learns from the Spark task that runs it, in `driver/Tasks.scala`.

use std::fs::File;
use std::time::Duration;
use std::{io, iter};

use anyhow::{Context, Result, bail};

use super::Spark;
use crate::base::failure::Cause;
use crate::formats::{Input, Share, Stream};
use crate::rounds::counters::Totals;
use crate::rounds::host::Host;
use crate::rounds::plan::Work;
use crate::rounds::process::Container;

/// `INDEX START`: which of the plan's inputs is on standard input, and from which byte.
const SPLIT_VARIABLE: &str = "HOPRANK_SPLIT";
/// The number of this task's part in every stored folder.
const PART_VARIABLE: &str = "HOPRANK_PART";

impl Host for Spark {
    /// A task has as many cores as the plan has threads, and Spark does not mind its silence.
    fn container(&self) -> Option<Container> {
        Some(Container { cores: usize::MAX, timeout: Duration::MAX })
    }

    fn share<'a>(&self, inputs: &'a [Input]) -> Result<Share<'a>> {
        let split = std::env::var(SPLIT_VARIABLE).unwrap_or_default();
        let parse =
            |(index, start): (&str, &str)| Some((inputs.get(index.parse::<usize>().ok()?)?, start.parse().ok()?));
        match split.split_once(' ').and_then(parse) {
            Some((input, 0)) => Ok(Share::Stored(Box::new(iter::once(Ok((input, Box::new(io::stdin()) as Stream)))))),
            Some((input, start)) => Ok(Share::Split { input, start }),
            None => bail!(Cause::Bug.failure("this task was given no split of the input")),
        }
    }

    fn stored_part(&self, _: &Work, folder: &str) -> Result<Stream<'static>> {
        let path = format!("{folder}/part-{:05}", self.part_number());
        Ok(Box::new(File::open(&path).context(path)?))
    }

    fn part_number(&self) -> u32 {
        std::env::var(PART_VARIABLE).ok().and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    fn report(&self, counted: &Totals) -> Result<()> {
        Ok(counted.write(io::stderr())?)
    }
}
