//! What ties PageRank's blocks together: the sums that they report, the jump, the blend and the proof.
//!
//! The unknowns are each linking node's inflow from other blocks, and the jump `t`. Blocks keep the history of the
//! first, and the coordinator that of the second, so no block has to hear from every other.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::PageRank;
use super::order::Splitters;
use super::records::Width;
use crate::kernels::pagerank::mixing::{Measures, Mixer};
use crate::kernels::pagerank::subgraph::Sums;
use crate::kernels::pagerank::{Error, Scores};
use crate::rounds::counters::{Counter, Totals};
use crate::rounds::finished::{Finished, Kind};
use crate::rounds::plan::{Plan, State, parse_carried};

/// A superstep costs a whole round, so it remembers more steps than a sweep does.
pub const DEPTH: usize = 6;
/// A superstep's numbers are rounded at most so often on their way into its residual and its ranks.
const ROUNDINGS: f64 = 8.0;

/// Sums over all blocks. `r` is the residual of the inflow, without the jump's.
#[derive(Clone, Copy)]
pub enum Sum {
    /// Of `x`.
    Mass,
    /// What links carry to linking nodes, and to dangling ones.
    LinkingFlow,
    DanglingFlow,
    /// `|r|`, `r·v` and `v·v`.
    Residual,
    AlongTeleport,
    TeleportSquared,
    /// The first of the dot products of `r` with the remembered ones.
    Products,
}

const SUMS: Counter = Counter("RoundSums");

impl Sum {
    pub fn add(self, offset: usize, value: f64) {
        // Each range of sizes takes a counter, and terms so small decide nothing.
        SUMS.add_float(self as usize + offset, if value.abs() < 1e-45 { 0.0 } else { value });
    }

    fn get(self, offset: usize, counted: &Totals) -> f64 {
        counted.float(SUMS, self as usize + offset)
    }
}

/// Reports a block's part of the sums that scale `v` and a warm start.
pub fn count_priors(sums: Sums) {
    let Sums { nodes, teleport, linking_teleport, warm, linking_warm } = sums;
    for (place, sum) in [nodes, teleport, linking_teleport, warm, linking_warm].into_iter().enumerate() {
        SUMS.add_float(place, sum.min(f64::MAX));
    }
}

/// What the coordinator carries from one superstep to the next, and tells the blocks.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    pub sums: Sums,
    pub mixer: Mixer,
    /// The jump that the next superstep assumes.
    pub jump: f64,
    /// The remembered supersteps, oldest first.
    steps: Vec<Step>,
    /// What `G(x)` of the last superstep sums to.
    pub total: f64,
    /// The error bound after each superstep.
    pub bounds: Vec<f64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Step {
    /// The jump that its `x` gives, and how far that is from the one assumed.
    jump: f64,
    jump_residual: f64,
    along_teleport: f64,
}

impl Progress {
    pub fn of(state: &State) -> Result<Progress> {
        parse_carried(&state.carried["progress"])
    }

    /// The jump in `G(x)` of the last superstep.
    pub fn last_jump(&self) -> f64 {
        self.steps.last().map_or(self.jump, |step| step.jump)
    }

    /// The fewest bytes in which the next superstep's numbers may travel, so that rounding is small beside its error,
    /// or beside the tolerance.
    pub fn width(&self, job: &PageRank) -> Width {
        let last_bound =
            self.bounds.last().copied().unwrap_or(if job.warm_start.is_empty() { f64::INFINITY } else { 0.0 });
        let allowed = if job.iterations.is_some() { 0.0 } else { (last_bound / 20.0).max(job.tolerance / 8.0) };
        Width::NARROW.into_iter().find(|&width| rounding_bound(job, width) <= allowed).unwrap_or(Width::FULL)
    }

    fn begin(job: &PageRank, counted: &Totals) -> Result<Progress, Error> {
        let [nodes, teleport, linking_teleport, warm, linking_warm] =
            std::array::from_fn(|place| counted.float(SUMS, place));
        let sums = Sums {
            nodes,
            teleport,
            linking_teleport,
            warm: warm.min(f64::MAX),
            linking_warm: linking_warm.min(f64::MAX),
        }
        .check()?;
        let is_warm = warm > 0.0 && linking_teleport > 0.0;
        let jump = if is_warm { 1.0 - job.damping * sums.linking_warm / sums.warm } else { 1.0 };
        Ok(Progress { sums, jump, ..Progress::default() })
    }

    /// Takes in a finished superstep, and returns its error bound.
    fn advance(&mut self, job: &PageRank, counted: &Totals) -> f64 {
        let (options, sum, linking_share) = (job.options(), |sum: Sum| sum.get(0, counted), self.sums.linking_share());
        let scores =
            Scores { mass: sum(Sum::Mass), leaving: (1.0 - job.damping) * sum(Sum::Mass) + sum(Sum::DanglingFlow) };
        let jump = options.jump(scores, linking_share);
        let step = Step { jump, jump_residual: jump - self.jump, along_teleport: sum(Sum::AlongTeleport) };
        self.total = sum(Sum::LinkingFlow) + sum(Sum::DanglingFlow) + jump;
        let residual = sum(Sum::Residual) + step.jump_residual.abs() * linking_share;
        let rounding = rounding_bound(job, self.width(job));
        let bound = options.bound(self.bounds.len() as u32 + 1, residual, self.total) + rounding;
        self.bounds.push(bound);

        self.steps.drain(..self.steps.len() - self.mixer.memory(DEPTH));
        self.steps.push(step);
        if job.iterations.is_none() {
            // The whole residual is `r` plus the jump's residual times `v`.
            let product = |(index, other): (usize, &Step)| {
                let crossed = step.jump_residual * other.along_teleport + other.jump_residual * step.along_teleport;
                Sum::Products.get(index, counted)
                    + crossed
                    + step.jump_residual * other.jump_residual * sum(Sum::TeleportSquared)
            };
            let products = self.steps.iter().enumerate().map(product).collect();
            self.mixer.observe(Measures { change: residual, products }, job.damping);
        }
        self.jump = self.mixer.blend(&self.steps.iter().map(|step| step.jump).collect::<Vec<_>>());
        bound
    }
}

/// What rounding to `width` adds to the error bound.
fn rounding_bound(job: &PageRank, width: Width) -> f64 {
    ROUNDINGS * width.error() / (1.0 - job.damping)
}

pub fn take_in(job: &PageRank, round: &Finished, plan: &mut Plan) -> Result<Option<String>> {
    let mut achieved = None;
    let progress = match round.kind {
        Kind::Graph => {
            Progress::begin(job, &round.counted).map_err(|error| super::describe_error(job.options(), error))?
        }
        Kind::Superstep => {
            let mut progress = Progress::of(&plan.state)?;
            achieved = Some(super::describe_progress(job.options(), progress.advance(job, &round.counted)));
            progress
        }
        Kind::Plain => Progress::of(&plan.state)?,
        _ => return Ok(None),
    };
    let is_settled = progress
        .bounds
        .last()
        .is_some_and(|&bound| job.options().is_settled(progress.bounds.len() as u32, bound) == Ok(true));
    let mut splitters = Splitters::default();
    if is_settled && job.prints_all(&progress) {
        let is_exact = round.kind == Kind::Plain;
        let has_large_tie;
        (splitters, has_large_tie) =
            Splitters::choose(&round.reports()?, plan.blocks(), if is_exact { 1.0 } else { progress.total });
        plan.state.optional_rounds.extend((has_large_tie && !is_exact).then(|| "ties".into()));
    }
    plan.state.carried = serde_json::json!({ "progress": progress, "splitters": splitters });
    Ok(achieved)
}
