//! `hoprank-stage`: every block-grain mapper and reducer, and the steps between rounds, in one executable to ship.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use serde::Deserialize;

use crate::base::failure::is_closed_pipe;
use crate::engines::AnyEngine;
use crate::jobs::AnyJob;
use crate::rounds::coordinator::{self, Round};
use crate::rounds::host::Side;
use crate::rounds::plan::Plan;
use crate::rounds::process;
use crate::rounds::task::{self, Stage};

/// What a shell reports for a process whose reader has left.
pub(super) const EXIT_PIPE_CLOSED: u8 = 141;

/// The block-grain stages that hoprank's scripts chain. They read the plan from plan.json in the current folder.
///
/// Records are `key<TAB>base64`; docs/architecture.md describes them. To run a job, use `hoprank`.
#[derive(Parser)]
#[command(name = "hoprank-stage", version)]
enum Command {
    /// Run one of the job's mappers
    Map(Stage),
    /// Run one of the job's reducers
    Reduce(Stage),
    /// Take in a finished round: check it, decide what follows, and record the checkpoint
    Coordinate(Round),
    /// Follow the log of a cluster's round on standard input
    Watch,
}

fn run(command: Command) -> Result<()> {
    let plan = Plan::load(Path::new("."))?;
    let (job, engine) =
        (AnyJob::deserialize(&plan.job)?.into_job(), AnyEngine::deserialize(&plan.engine)?.into_engine());
    match command {
        Command::Map(stage) => task::run(engine, &plan, Side::Map, &stage, |name, task| job.run_stage(name, task)),
        Command::Reduce(stage) => {
            task::run(engine, &plan, Side::Reduce, &stage, |name, task| job.run_stage(name, task))
        }
        Command::Coordinate(round) => coordinator::coordinate(&*job, &*engine.store(plan.work.is_remote), plan, &round),
        Command::Watch => engine.watch(&mut io::stdin().lock()),
    }
}

pub fn main() -> ExitCode {
    match run(Command::parse()) {
        Err(error) if is_closed_pipe(&error) => ExitCode::from(EXIT_PIPE_CLOSED),
        outcome => process::exit("hoprank-stage", outcome),
    }
}
