//! The plan: what a run is to compute, how it is cut into blocks, and how far it has come.
//!
//! The launcher writes it, every stage reads it, and the coordinator rewrites its [`State`] after each round.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::counters::{self, Totals};
use super::needs::Needs;
use super::partition::Partition;
use super::store::{Original, Store, local_stamp};
use crate::base::Bytes;
use crate::base::failure::Cause;
use crate::formats::output::Output;
use crate::formats::{Input, ReadOptions};

/// Stages find the plan in their working folder, where the launcher or the engine has put it.
pub const PLAN_FILE: &str = "plan.json";

/// All that a result depends on: each option and input, by the name that users know, with its value.
pub type Identity = BTreeMap<String, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    /// The launcher's subcommand.
    pub command: String,
    /// The job's options and the engine's settings, which only their registries can open.
    pub job: Value,
    pub engine: Value,
    pub needs: Needs,
    pub reading: ReadOptions,
    pub output: Output,
    /// `--names` is given.
    pub has_names: bool,
    /// The files in partitions that `--where` has ruled out.
    pub filtered_files: usize,
    pub side_files: Vec<SideFileInfo>,
    /// These and the originals are dropped once the graph is stored, since they may be very many.
    #[serde(with = "crate::formats::shared_layouts")]
    pub inputs: Vec<Input>,
    /// For each task.
    pub memory: Bytes,
    pub threads: usize,
    /// The longest line that the shuffle is sure to take, its end included. Only an engine with one mapper may set it.
    pub longest_record: Option<usize>,
    /// `--blocks`.
    pub requested_blocks: Option<u32>,
    /// The block count that the input's size suggests, before anything has read it all.
    pub estimated_blocks: u32,
    /// The links that the heads of the files suggest.
    pub estimated_links: f64,
    pub is_dry_run: bool,
    pub work: Work,
    pub state: State,
}

/// The argument of one side-file option.
#[derive(Clone, Serialize, Deserialize)]
pub struct SideFileInfo {
    pub option: String,
    pub file: String,
    /// It is an error if it has rows and none matches a node.
    pub requires_match: bool,
}

/// Where rounds leave their output.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    pub folder: String,
    /// Only the engine can reach the folder.
    pub is_remote: bool,
    /// Part of the name of every folder that this run writes, so that a round left over from a killed run harms none.
    pub run: String,
    /// The script's variables that never change, as shell assignments.
    pub variables: String,
    /// The input files as they were when the run began.
    pub originals: Vec<Original>,
    /// With `--work-dir`: what a checkpoint holds for.
    pub identity: Option<Identity>,
    /// The files of a checkpoint that this run does not resume. They are kept until its own first checkpoint, so that a
    /// run that fails on its options or inputs destroys nothing.
    pub obsolete_paths: Vec<String>,
}

impl Work {
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }

    pub fn check_local_originals(&self) -> Result<()> {
        let mut local = self.originals.iter().filter_map(|file| Some((file, file.local_path.as_ref()?)));
        local.try_for_each(|(file, path)| file.check(path.metadata().ok().as_ref().map(local_stamp)))
    }

    pub fn check_originals(&self, store: &dyn Store) -> Result<()> {
        self.check_local_originals()?;
        let remote = self.originals.iter().filter(|file| file.local_path.is_none()).collect_vec();
        remote.iter().zip(store.stamps(&remote)?).try_for_each(|(file, stamp)| file.check(stamp))
    }
}

/// What a checkpoint stores.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// None while the graph is to be solved in one block, or has yet to be surveyed.
    pub partition: Option<Partition>,
    /// The whole graph is to be tried in one block.
    pub one_block: bool,
    /// Each finished round's name and seconds.
    pub finished: Vec<(String, f64)>,
    /// All that is ever read again: the stored graph, the supersteps that found rows, and the last round's output.
    pub graph: Vec<Dataset>,
    pub found: Vec<Dataset>,
    pub previous: Option<Dataset>,
    /// How many surveys have led to a block that did not fit, and what the worst needed.
    pub overflows: u32,
    pub overflowed_bytes: f64,
    /// The global number of each block's first node, and the node count, once the blocks are linked.
    pub offsets: Vec<u32>,
    pub supersteps: u32,
    /// No more supersteps are needed.
    pub settled: bool,
    /// What the job carries from one round to the next.
    pub carried: Value,
    /// The job asks for these of the rounds that its script runs only on request.
    #[serde(default)]
    pub optional_rounds: Vec<String>,
    pub totals: Totals,
    pub traffic: Traffic,
}

/// Bytes that crossed the shuffle in all, and the most that lay in the work folder and in the shuffle at one time.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub shuffled_bytes: u64,
    pub disk_bytes: u64,
}

impl State {
    /// Each stored dataset, once.
    pub fn datasets(&self) -> impl Iterator<Item = &Dataset> {
        self.graph.iter().chain(&self.found).chain(&self.previous).unique_by(|dataset| &dataset.folder)
    }

    /// The block that has the node with this global number.
    pub fn owner(&self, node: u32) -> u32 {
        self.offsets.partition_point(|&offset| offset <= node) as u32 - 1
    }

    /// What the paths of the running round's reports start with.
    pub fn report_prefix(&self) -> String {
        format!("{:08x}", self.finished.len())
    }
}

/// Deserializes [`State::carried`], or a part of it. It is null until the job first stores it.
pub fn parse_carried<T: DeserializeOwned + Default>(value: &Value) -> Result<T> {
    let describe = |error| Cause::Io.failure(format_args!("the job's stored state is invalid: {error}"));
    Ok(Option::<T>::deserialize(value).map_err(describe)?.unwrap_or_default())
}

/// A round's output: a folder of part files in the work folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Dataset {
    pub folder: String,
    pub records: u64,
    #[serde(default)]
    pub bytes: u64,
}

impl Plan {
    pub fn load(folder: &Path) -> Result<Plan> {
        let file = File::open(folder.join(PLAN_FILE)).context("plan.json (run this through `hoprank`)")?;
        Ok(serde_json::from_reader(BufReader::new(file))?)
    }

    pub fn partition(&self) -> &Partition {
        static ONE_BLOCK: Partition = Partition { blocks: 1, cuts: Some(Vec::new()) };
        self.state.partition.as_ref().unwrap_or(&ONE_BLOCK)
    }

    /// Refuses a graph that has no `nodes` or none of a side file's, given what its readers have `counted`.
    pub fn check_nodes(&self, nodes: u64, counted: &Totals) -> Result<()> {
        ensure!(nodes > 0 || counted.get(counters::REMOVED_NODES) == 0, "--without leaves no node");
        ensure!(nodes > 0 || self.reading.graph.conditions.is_empty(), "no row of the input passes --where");
        ensure!(nodes > 0, "the input has no edges");
        for (index, SideFileInfo { option, file, requires_match }) in self.side_files.iter().enumerate() {
            let [read, matched] =
                [counters::SIDE_ROWS_READ, counters::SIDE_ROWS_MATCHED].map(|it| counted.at(it, index));
            let advice = "check that it has IDs and not names, pass --side-columns, or pass --side-allow-unmatched";
            ensure!(
                !requires_match || read == 0 || matched > 0,
                "{option} {file}: none of its {read} rows matches a node; {advice}"
            );
        }
        Ok(())
    }

    /// Has the side files from the `max_count`th on counted together.
    pub fn limit_side_counters(&mut self, max_count: usize) {
        let others = self.side_files.split_off(self.side_files.len().min(max_count));
        if let Some(last) = self.side_files.last_mut().filter(|_| !others.is_empty()) {
            last.file += &format!(" and {} more side files", others.len());
            last.requires_match &= others.iter().all(|other| other.requires_match);
        }
    }

    /// The index in the series of side counters for a batch of this `table`, unless that is the graph.
    pub fn get_side_index(&self, table: u32) -> Option<usize> {
        (table as usize).min(self.side_files.len()).checked_sub(1)
    }

    pub fn blocks(&self) -> u32 {
        self.partition().blocks
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn carried_state_defaults_only_when_absent() {
        assert_eq!(parse_carried::<Vec<u32>>(&Value::Null).unwrap(), Vec::<u32>::new());
        assert_eq!(parse_carried::<Vec<u32>>(&json!([7])).unwrap(), [7]);
        assert_eq!(Cause::of(&parse_carried::<Vec<u32>>(&json!([null])).unwrap_err()), Cause::Io);
    }
}
