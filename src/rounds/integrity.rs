//! Verifies the datasets in the work directory.
//!
//! Stages assume that their input is complete, and the coordinator compares record counts only after a round. A stage
//! that lacks a record may therefore fail first, with an error that hides the cause.

use anyhow::{Result, bail};

use super::plan::{Dataset, Plan};
use super::records::Reader;
use super::store::Store;
use crate::base::failure::Cause;
use crate::require;

/// Reads all datasets of `plan.state`, and fails on a missing or corrupt record.
pub fn verify_datasets(plan: &Plan, store: &dyn Store) -> Result<()> {
    for dataset in plan.state.datasets() {
        if let Err(error) = verify_dataset(plan, dataset, store) {
            let (path, directory) = (plan.work.path(&dataset.folder), &plan.work.folder);
            bail!(Cause::Io.failure(format_args!("{path}: {error:#}; to start again, remove {directory}")));
        }
    }
    Ok(())
}

fn verify_dataset(plan: &Plan, dataset: &Dataset, store: &dyn Store) -> Result<()> {
    let mut reader = Reader::new(vec![store.read(&plan.work.path(&dataset.folder))?]);
    reader.verify_all()?;
    let (actual, expected) = (reader.records() as u64, dataset.records);
    require!(actual == expected, Io, "a part file is damaged or missing: found {actual} records, expected {expected}");
    Ok(())
}
