//! What any job runs on: records, splitting, lookups, the coordinator and checkpoints.
//!
//! A *round* is one map, shuffle and reduce. This layer reaches a job only through [`job::Job`], and an engine only
//! through [`host::Host`] and [`store::Store`].

pub mod census;
pub mod checkpoint;
pub mod coordinator;
pub mod counters;
pub mod finished;
pub mod host;
pub mod integrity;
pub mod job;
pub mod load;
pub mod lookup;
pub mod memory;
pub mod needs;
pub mod partition;
pub mod plan;
pub mod printer;
pub mod process;
pub mod records;
pub mod resources;
pub mod shell;
pub mod side_data;
pub mod split;
pub mod stages;
pub mod store;
pub mod task;
