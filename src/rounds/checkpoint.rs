//! The record of a run's last finished round, from which `--resume` goes on.
//!
//! A checkpoint is one line: `hoprank-checkpoint VERSION CHECKSUM JSON`. The version covers the JSON and the stored
//! records that it points to.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::plan::{Dataset, Identity, Plan, State, Work};
use super::store::Store;
use crate::base::Bytes;
use crate::base::failure::Cause;
use crate::require;

const MAGIC: &str = "hoprank-checkpoint";
const FORMAT_VERSION: &str = "3";
pub const FILE_PREFIX: &str = "checkpoint-";
const FILE_SUFFIX: &str = ".txt";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Resources {
    pub memory: Bytes,
    pub threads: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub identity: Identity,
    pub state: State,
    /// What its records were sized for. Release 0.2.0 did not store this.
    pub resources: Option<Resources>,
    /// Its records are of an earlier version, which no stage reads. The state then only lists their folders.
    #[serde(skip)]
    pub is_outdated: bool,
}

/// As much of version 1 as it takes to check a run's options, and to clear its records away.
#[derive(Deserialize)]
struct Version1 {
    identity: Identity,
    state: Version1State,
}

#[derive(Deserialize)]
struct Version1State {
    finished: Vec<(String, f64)>,
    graph: Option<Dataset>,
    previous: Option<Dataset>,
}

impl From<Version1> for Checkpoint {
    fn from(Version1 { identity, state }: Version1) -> Checkpoint {
        let Version1State { finished, graph, previous } = state;
        let state = State { finished, graph: graph.into_iter().collect(), previous, ..State::default() };
        Checkpoint { identity, state, resources: None, is_outdated: true }
    }
}

/// The file of the checkpoint after so many rounds.
fn file_name(rounds: usize) -> String {
    format!("{FILE_PREFIX}{rounds:06}{FILE_SUFFIX}")
}

/// With `--work-dir`, records the plan's state. Returns the path of the checkpoint that this one replaces.
pub fn publish(plan: &mut Plan, store: &dyn Store) -> Result<Option<String>> {
    store.remove(&std::mem::take(&mut plan.work.obsolete_paths))?;
    let (work, state) = (&plan.work, &plan.state);
    let Some(identity) = work.identity.clone() else { return Ok(None) };
    if let Some(output) = &state.previous {
        store.make_durable(&work.path(&output.folder))?;
    }
    let resources = Some(Resources { memory: plan.memory, threads: plan.threads });
    let json = serde_json::to_string(&Checkpoint { identity, state: state.clone(), resources, is_outdated: false })?;
    let line = format!("{MAGIC} {FORMAT_VERSION} {:016x} {json}\n", xxh3_64(json.as_bytes()));
    store.create(&work.path(&file_name(state.finished.len())), line.as_bytes())?;
    Ok(Some(work.path(&file_name(state.finished.len() - 1))))
}

/// The newest checkpoint in the work folder, if there is one.
pub fn newest(work: &Work, store: &dyn Store) -> Result<Option<Checkpoint>> {
    let Some(text) = store.read_matching(&work.folder, FILE_PREFIX, FILE_SUFFIX)? else { return Ok(None) };
    let damaged = || {
        Cause::Io
            .failure(format_args!("the checkpoint in {} is damaged; remove that folder to start again", work.folder))
    };
    let parse = |line: &str| {
        let (magic, version, checksum, json) = line.splitn(4, ' ').collect_tuple().with_context(damaged)?;
        ensure!(magic == MAGIC, damaged());
        require!(
            [FORMAT_VERSION, "1"].contains(&version),
            Usage,
            "{} has checkpoint format {version}, which this hoprank cannot read",
            work.folder
        );
        ensure!(checksum == format!("{:016x}", xxh3_64(json.as_bytes())), damaged());
        let parsed = if version == "1" {
            serde_json::from_str::<Version1>(json).map(Into::into)
        } else {
            serde_json::from_str(json)
        };
        parsed.with_context(damaged)
    };
    let checkpoints: Vec<Checkpoint> = String::from_utf8_lossy(&text).lines().map(parse).try_collect()?;
    checkpoints.into_iter().max_by_key(|checkpoint| checkpoint.state.finished.len()).with_context(damaged).map(Some)
}

impl Checkpoint {
    /// The names in the work folder that belong to it, its own first.
    pub fn files(&self) -> Vec<String> {
        let folders = self.state.datasets().map(|dataset| dataset.folder.clone());
        [file_name(self.state.finished.len())].into_iter().chain(folders).collect()
    }
}
