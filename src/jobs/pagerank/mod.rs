//! PageRank. [`crate::kernels::pagerank`] has the formula and its error bound.

#[doc(hidden)]
pub mod bare;
mod blocks;
mod coordinator;
mod one_block;
mod order;
mod records;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use coordinator::Progress;
pub use one_block::{Options, Ranking, run};
use serde::{Deserialize, Serialize};

use crate::base::counted;
use crate::base::failure::{Cause, Failure};
use crate::formats::rows::{Column, Field, Rows};
use crate::formats::{Content, Role};
use crate::graph::ids::quoted;
use crate::kernels::pagerank::{self as kernel, Error};
use crate::rounds::finished::Finished;
use crate::rounds::job::{Findings, Job, Schema, Script, SideFiles};
use crate::rounds::load::Whole;
use crate::rounds::memory::USUAL_LINKS_A_NODE;
use crate::rounds::needs::{Footprint, Needs, SORTED_ENTRY_BYTES, SORTED_WEIGHTED_ENTRY_BYTES};
use crate::rounds::partition::Partitioning;
use crate::rounds::plan::{Identity, Plan, State, Traffic};
use crate::rounds::side_data::{OwnNodes, SideData};
use crate::rounds::split::assemble::assemble;
use crate::rounds::stages;
use crate::rounds::task::Task;

pub(super) const SCRIPT: Script = crate::script!("pagerank.sh");

const TELEPORT: Role = Role::Side(0);
const WARM_START: Role = Role::Side(1);

/// For each node: a list's start and the node's slot and index; its teleport share, shares and two-halved table; and the
/// solver's three vectors, with five steps of its history.
const SOLVER_BYTES: f64 = 12.0 + 6.0 * 8.0 + 4.0 * 8.0 + 5.0 * 8.0;

#[derive(Args, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct PageRank {
    /// The chance of following a link rather than jumping
    #[arg(long, value_name = "C", default_value_t = 0.85, value_parser = damping, allow_negative_numbers = true)]
    damping: f64,

    /// A proven bound on the L1 distance from the true ranks
    #[arg(long, value_name = "T", default_value = "1e-6", value_parser = tolerance, allow_negative_numbers = true)]
    tolerance: f64,

    /// Run exactly N plain power iterations from 1/n instead
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(conflicts_with_all = ["tolerance", "max_iterations", "warm_start"])]
    iterations: Option<u32>,

    /// Fail if the tolerance is not proven after N supersteps [default: twice what the power method can need]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_iterations: Option<u32>,

    /// Take every link both ways
    #[arg(long)]
    undirected: bool,

    /// Print only the K highest ranks
    #[arg(long, value_name = "K", default_value = "all", value_parser = super::top_count)]
    top: usize,

    /// Share rank by this column, by name or number; repeats are summed
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,

    /// Jump only to these nodes: an ID a line, each with an optional weight
    #[arg(long, value_name = "FILE")]
    personalize: Vec<PathBuf>,

    /// Add these nodes, though they may have no links: an ID a line
    #[arg(long, value_name = "FILE")]
    nodes: Vec<PathBuf>,

    /// Start from an earlier output, whose nodes may differ
    #[arg(long, value_name = "RANKS")]
    warm_start: Vec<PathBuf>,

    /// How nodes are assigned to blocks
    #[arg(long, default_value = "range")]
    partition: Partitioning,
}

fn damping(text: &str) -> Result<f64> {
    let damping = text.parse()?;
    ensure!((0.0..1.0).contains(&damping), Error::Damping);
    Ok(damping)
}

fn tolerance(text: &str) -> Result<f64> {
    let tolerance = text.parse()?;
    ensure!(tolerance > 0.0 && tolerance <= 2.0, "the tolerance must be above 0, and no L1 distance is above 2");
    Ok(tolerance)
}

impl Job for PageRank {
    fn command(&self) -> &'static str {
        "pagerank"
    }

    fn script(&self) -> Script {
        SCRIPT
    }

    fn check(&self, _has_removed_nodes: bool) -> Result<()> {
        Ok(self.options().check().map_err(|error| describe_error(self.options(), error))?)
    }

    fn side_files(&self) -> Vec<SideFiles<'_>> {
        vec![
            SideFiles::new("nodes", Role::Nodes, Content::Ids, &self.nodes),
            SideFiles::new("personalize", TELEPORT, Content::IdsWithOptionalWeight, &self.personalize),
            SideFiles::new("warm-start", WARM_START, Content::IdsWithNumber, &self.warm_start),
        ]
    }

    fn needs(&self, _threads: usize) -> Needs {
        // The assumed inflow, and a block's teleport weights and warm start by node.
        let superstep_bytes =
            SOLVER_BYTES + 8.0 * (1 + self.side_files().iter().filter(|files| !files.paths.is_empty()).count()) as f64;
        let (entry_bytes, stored_bytes) =
            if self.weight.is_some() { (SORTED_WEIGHTED_ENTRY_BYTES, 12.0) } else { (SORTED_ENTRY_BYTES, 4.0) };
        Needs {
            is_symmetric: self.undirected,
            both_ends: self.undirected,
            keeps_self_loops: true,
            weight_column: self.weight.clone(),
            partitioning: self.partition,
            one_block: compute_one_block_footprint(self.undirected, self.weight.is_some()),
            in_blocks: vec![
                // A far node has its list's start, and a place in a list of exits.
                Footprint::of_assembly(entry_bytes, 4.0 + 2.0),
                Footprint { link: stored_bytes, node: superstep_bytes, ..Footprint::default() },
            ],
            ..Needs::default()
        }
    }

    fn estimate_traffic(&self, links: f64, blocks: f64) -> Traffic {
        // The model in `docs/performance.md`. A graph with hubs takes about eight supersteps.
        let (links, nodes) = (if self.undirected { 2.0 * links } else { links }, links / USUAL_LINKS_A_NODE);
        let graph = links * if self.weight.is_some() { 16.0 } else { 5.0 };
        let superstep = 6.0 * (nodes * blocks).min(links);
        let shuffled = graph + self.iterations.map_or(8.0, f64::from) * superstep + 30.0 * nodes;
        let disk = graph + graph.max(superstep + 110.0 * nodes);
        Traffic { shuffled_bytes: shuffled as u64, disk_bytes: disk as u64 }
    }

    fn schema(&self, _has_all_columns: bool) -> Schema {
        Schema {
            heading: "The highest ranks",
            fields: vec![Field::node("node"), Field::number("rank")],
            most_frequent: None,
        }
    }

    fn amend_identity(&self, identity: &mut Identity) {
        identity.remove("--max-iterations");
    }

    fn solve(&self, whole: Whole, task: &mut Task) -> Result<()> {
        one_block::solve(self, whole, task)
    }

    fn run_stage(&self, name: &str, task: &mut Task) -> Result<()> {
        match name {
            "assemble" => {
                let plan = task.plan;
                assemble(task, false, |block, out| blocks::store(self, plan, block, out))
            }
            "pr-send" => blocks::send(self, task),
            "pr-gather" => blocks::gather(self, task),
            "pr-sample" => order::sample(task),
            "pr-order" => order::send_runs(self, task),
            "pr-merge" => order::merge(self.top, task),
            _ => stages::run(self, name, task),
        }
    }

    fn take_in(&self, round: &Finished, plan: &mut Plan) -> Result<Option<String>> {
        coordinator::take_in(self, round, plan)
    }

    fn is_settled(&self, state: &State) -> Result<bool> {
        let verdict =
            Progress::of(state)?.bounds.last().map(|&bound| self.options().is_settled(state.supersteps, bound));
        Ok(verdict.unwrap_or(Ok(false)).map_err(|error| describe_error(self.options(), error))?)
    }

    fn findings(&self, plan: &Plan) -> Result<Findings> {
        let state = &plan.state;
        let convergence = if state.one_block {
            one_block::bounds(&state.totals)
        } else {
            (1..).zip(Progress::of(state)?.bounds).collect()
        };
        let (steps, bound) = convergence.last().copied().unwrap_or_default();
        Ok(Findings {
            stats: vec![("supersteps", steps.into()), ("error_bound", bound.into())],
            of_result: vec![counted(steps, "superstep"), format!("error at most {bound:.1e}")],
            degree_name: (!self.undirected).then_some(if state.one_block { "in-links" } else { "out-links" }),
            convergence,
            ..Findings::default()
        })
    }
}

/// What the side files say of a block's nodes: a number for each, or for none without the option.
struct SideValues {
    teleport: Vec<f64>,
    warm_start: Vec<f64>,
}

impl PageRank {
    fn options(&self) -> kernel::Options {
        let PageRank { damping, tolerance, iterations, max_iterations, .. } = *self;
        kernel::Options { damping, tolerance, iterations, max_iterations }
    }

    /// Whether `--top` cuts nothing off. Otherwise one reducer merges the blocks' highest.
    fn prints_all(&self, progress: &Progress) -> bool {
        self.top as f64 >= progress.sums.nodes
    }

    fn side_values(&self, side: &SideData, own: &OwnNodes) -> Result<SideValues> {
        let (teleport, warm_start) = (side.singles(TELEPORT, own), side.singles(WARM_START, own));
        if let Some(id) = &teleport.unknown.example {
            anyhow::bail!("--personalize: the node {} is not in the graph", quoted(id));
        }
        let nodes = |files: &[PathBuf]| if files.is_empty() { 0 } else { own.names.len() };
        Ok(SideValues {
            teleport: teleport.values(nodes(&self.personalize)),
            warm_start: warm_start.values(nodes(&self.warm_start)),
        })
    }
}

fn rows(nodes: Vec<u32>, ranks: Vec<f64>) -> Rows {
    Rows { columns: vec![Column::Nodes(nodes), Column::Numbers(ranks)] }
}

/// The kernel's error, in the words of the command line.
fn describe_error(kernel::Options { damping, tolerance, .. }: kernel::Options, error: Error) -> Failure {
    match error {
        Error::Damping => Cause::Usage.failure(error),
        Error::Tolerance { least } => Cause::Usage
            .failure(format_args!("with --damping {damping}, rounding allows no --tolerance below {least:.0e}")),
        Error::Teleport => Cause::BadData.failure("the --personalize weights must have a positive, finite sum"),
        Error::Weights => Cause::BadData.failure(error),
        Error::NoConvergence { .. } => Cause::NoConvergence.failure(format_args!(
            "{error}, above the tolerance of {tolerance:e}; raise --max-iterations or --tolerance"
        )),
    }
}

/// How far an iteration with this error `bound` has come.
fn describe_progress(options: kernel::Options, bound: f64) -> String {
    match options {
        kernel::Options { iterations: Some(count), .. } => format!("error at most {bound:.1e}, stopping after {count}"),
        kernel::Options { tolerance, .. } => format!("error at most {bound:.1e}, aiming for {tolerance:e}"),
    }
}

fn compute_one_block_footprint(is_undirected: bool, is_weighted: bool) -> Footprint {
    let entry_bytes = if is_weighted { SORTED_WEIGHTED_ENTRY_BYTES } else { SORTED_ENTRY_BYTES };
    Footprint::of_one_block(if is_undirected { 2.0 } else { 1.0 } * entry_bytes, SOLVER_BYTES + 8.0)
}
