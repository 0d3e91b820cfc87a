//! What `--resume` does with a checkpoint: continue from it, refuse it, or start again from the input.

use anyhow::{Context, Result};

use super::identity;
use crate::engines::sources::Source;
use crate::rounds::checkpoint::Checkpoint;
use crate::rounds::job::Job;
use crate::rounds::plan::Plan;
use crate::rounds::store::Store;
use crate::rounds::{coordinator, integrity, process, resources};

/// Loads `checkpoint` into `plan`, or marks it as obsolete if this run cannot use it. Fails if an option has changed.
pub fn resume_or_restart(
    job: &dyn Job,
    plan: &mut Plan,
    sources: &[Source],
    checkpoint: &Checkpoint,
    store: &dyn Store,
) -> Result<()> {
    let current = plan.work.identity.as_ref().context("a checkpoint requires --work-dir")?;
    let changed_input = identity::compare(&checkpoint.identity, current, sources, &plan.work.folder)?;
    let max_threads = resources::find_max_threads(job, plan, checkpoint).filter(|_| !checkpoint.is_outdated);
    let reason = match (changed_input, max_threads, checkpoint.resources) {
        (Some(change), ..) => change,
        (None, None, None) => "it was stored by an earlier hoprank".into(),
        (None, None, Some(stored)) => {
            format!("its blocks were sized for --memory {}, and may not fit {}", stored.memory, plan.memory)
        }
        (None, Some(threads), _) => {
            (plan.state, plan.threads, plan.needs) = (checkpoint.state.clone(), threads, job.needs(threads));
            // A remote file system has its own checksums, and reading it all through this process would be slow.
            if !plan.work.is_remote {
                integrity::verify_datasets(plan, store)?;
            }
            return coordinator::decide(job, &mut plan.state);
        }
    };
    process::say(format_args!("starting again: {} is rebuilt from the input, since {reason}", plan.work.folder));
    plan.work.obsolete_paths = checkpoint.files().iter().map(|name| plan.work.path(name)).collect();
    Ok(())
}
