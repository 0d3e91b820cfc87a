//! What a job tells the layers around it.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::counters::Totals;
use super::finished::Finished;
use super::load::Whole;
use super::needs::Needs;
use super::plan::{Identity, Plan, State, Traffic};
use super::task::Task;
use crate::formats::rows::{Field, Rows};
use crate::formats::{Content, NodeKind, Role};
use crate::graph::Names;

pub trait Job: Sync {
    /// The launcher's subcommand.
    fn command(&self) -> &'static str;

    /// The script that chains its rounds.
    fn script(&self) -> Script;

    /// Refuses options that no run could meet.
    fn check(&self, _has_removed_nodes: bool) -> Result<()> {
        Ok(())
    }

    fn side_files(&self) -> Vec<SideFiles<'_>> {
        Vec::new()
    }

    fn needs(&self, threads: usize) -> Needs;

    /// The rounds that its options call for, of those that its script runs only on request.
    fn optional_rounds(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// What a run in so many `blocks` is likely to shuffle and to store, for `--dry-run`.
    fn estimate_traffic(&self, links: f64, blocks: f64) -> Traffic;

    /// The columns of the result. TSV has only some.
    fn schema(&self, has_all_columns: bool) -> Schema;

    /// Changes the options that a resumed run must share with the first: see [`Identity`].
    fn amend_identity(&self, _identity: &mut Identity) {}

    /// Solves a whole graph, and writes the rows.
    fn solve(&self, whole: Whole, task: &mut Task) -> Result<()>;

    /// Runs a mapper or reducer that its script names. It leaves other names to [`super::stages::run`].
    fn run_stage(&self, name: &str, task: &mut Task) -> Result<()>;

    /// Takes in a finished round. Returns what there is to tell the user, if anything.
    fn take_in(&self, _round: &Finished, _plan: &mut Plan) -> Result<Option<String>> {
        Ok(None)
    }

    /// The stopping rule: whether the stored graph needs no more supersteps.
    fn is_settled(&self, _state: &State) -> Result<bool> {
        Ok(true)
    }

    /// Whether its rows only sum up the run. They then come from [`Job::rows_from_counters`], and no task prints any.
    fn is_summary(&self) -> bool {
        false
    }

    /// The result, for a job that makes it from counters once the rounds are over.
    fn rows_from_counters(&self, _totals: &Totals) -> Result<Option<(Rows, Names)>> {
        Ok(None)
    }

    fn findings(&self, plan: &Plan) -> Result<Findings>;
}

/// The error by which [`Job::solve`], before it has written any row, has the graph split into blocks.
#[derive(Debug)]
pub struct GraphTooLarge;

impl std::fmt::Display for GraphTooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the graph does not fit one block")
    }
}

/// A file of `scripts/`, built into the launcher.
#[derive(Clone, Copy)]
pub struct Script {
    pub name: &'static str,
    pub text: &'static str,
}

#[doc(hidden)]
#[macro_export]
macro_rules! script {
    ($name:literal) => {
        $crate::rounds::job::Script {
            name: $name,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/", $name)),
        }
    };
}

/// The files given to one option.
pub struct SideFiles<'a> {
    /// The option's long name.
    pub name: &'static str,
    pub role: Role,
    pub content: Content,
    /// See [`crate::formats::TableSpec::node_kinds`].
    pub node_kinds: Option<[NodeKind; 2]>,
    pub paths: &'a [PathBuf],
}

impl<'a> SideFiles<'a> {
    pub fn new(name: &'static str, role: Role, content: Content, paths: &'a [PathBuf]) -> Self {
        SideFiles { name, role, content, node_kinds: None, paths }
    }
}

/// What the result's rows hold.
pub struct Schema {
    /// What the report calls the first rows.
    pub heading: &'static str,
    pub fields: Vec<Field>,
    /// A column whose most frequent values the report shows, and its heading for them.
    pub most_frequent: Option<(usize, &'static str)>,
}

/// A job's own part of the summary, `--stats` and the report.
#[derive(Default)]
pub struct Findings {
    pub stats: Vec<(&'static str, Value)>,
    /// Phrases about the input, and about the result.
    pub of_input: Vec<String>,
    pub of_result: Vec<String>,
    /// What the census of degrees counted, if not plain degrees.
    pub degree_name: Option<&'static str>,
    /// Supersteps with their error bounds.
    pub convergence: Vec<(u64, f64)>,
    pub charts: Vec<Bars>,
}

/// A chart of labelled values. No label is the user's text.
pub struct Bars {
    pub title: &'static str,
    pub x_title: &'static str,
    pub y_title: &'static str,
    pub bars: Vec<(String, f64)>,
}
