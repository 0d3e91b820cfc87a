//! The stages that every job has.

use anyhow::{Result, bail, ensure};

use super::counters::{self, Phase};
use super::job::{GraphTooLarge, Job};
use super::split::{route, survey};
use super::task::Task;
use super::{load, lookup};
use crate::base::failure::Cause;
use crate::formats::check_declared_entries;

pub fn run(job: &dyn Job, name: &str, task: &mut Task) -> Result<()> {
    match name {
        "pass" => task.input.forward_all(&mut task.out),
        "solve" => solve(job, task),
        "sample" => survey::sample(task),
        "merge-samples" => survey::merge(task),
        "route" => route::route(task),
        "ask-names" => lookup::ask_for_rows(task),
        "names" => lookup::send_names(task),
        "print" => lookup::print(task),
        _ => bail!(Cause::Usage.failure(format_args!("{} has no stage called {name}", job.command()))),
    }
}

/// The one-block plan: a whole graph to the result. With no records to read, it reads the user's files itself. A graph
/// that turns out too large is left to the survey.
fn solve(job: &dyn Job, task: &mut Task) -> Result<()> {
    match load_and_solve(job, task) {
        Err(error) if error.is::<GraphTooLarge>() => counters::OVERFLOWS.add(1),
        outcome => outcome?,
    }
    Ok(())
}

fn load_and_solve(job: &dyn Job, task: &mut Task) -> Result<()> {
    let is_shuffled = task.input.next_block()?.is_some();
    let loaded = Phase::Read.time(|| if is_shuffled { load::from_records(task) } else { load::from_files(task) });
    ensure!(!loaded.as_ref().is_err_and(|error| Cause::of(error) == Cause::OutOfMemory), GraphTooLarge);
    let whole = loaded?;
    task.plan.check_nodes(whole.graph.names.len() as u64, &counters::so_far())?;
    if !is_shuffled {
        // The result may go straight to the user, so this cannot wait for the coordinator.
        check_declared_entries(&task.plan.inputs, counters::so_far().get(counters::DECLARED_ENTRIES))?;
    }
    job.solve(whole, task)
}
