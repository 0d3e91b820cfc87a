//! N-degree connections: a breadth-first search from each source, one degree a step.

#[doc(hidden)]
pub mod bare;
mod blocks;
mod ends;
mod one_block;
mod options;
mod order;

use anyhow::Result;
use blocks::{Carried, REACHED_TARGETS};
use ends::{KNOWN_TARGETS, SOURCES_FILE, UNKNOWN_SOURCES, distinct};
use itertools::Itertools;
pub use one_block::run;
pub(super) use options::Degrees;
pub use options::Options;

use crate::base::counted;
use crate::formats::Content;
use crate::formats::rows::{Column, Field, Rows};
use crate::graph::Csr;
use crate::rounds::counters::{self, Counter};
use crate::rounds::finished::{Finished, Kind};
use crate::rounds::job::{Bars, Findings, Job, Schema, Script, SideFiles};
use crate::rounds::load::Whole;
use crate::rounds::memory::USUAL_LINKS_A_NODE;
use crate::rounds::needs::{Footprint, Needs, SORTED_ENTRY_BYTES};
use crate::rounds::plan::{Identity, Plan, State, Traffic};
use crate::rounds::records::Section;
use crate::rounds::split::assemble::assemble;
use crate::rounds::stages;
use crate::rounds::task::Task;

pub(super) const SCRIPT: Script = crate::script!("degn.sh");

/// The nodes that a step was the first to reach.
const FRONTIER: Counter = Counter("Frontier");
/// Series: the rows of each degree. The last place has all the farther ones too, since counters are few.
const ROWS_BY_DEGREE: Counter = Counter("RowsByDegree");
const LAST_COUNTED_DEGREE: usize = 16;

/// A batch of rows, as columns.
pub struct Connections {
    pub sources: Vec<u32>,
    pub degrees: Vec<u32>,
    pub nodes: Vec<u32>,
    /// With [`Options::paths`], each row's nodes from its source on.
    pub paths: Csr,
}

impl Job for Degrees {
    fn command(&self) -> &'static str {
        "degrees"
    }

    fn script(&self) -> Script {
        SCRIPT
    }

    fn side_files(&self) -> Vec<SideFiles<'_>> {
        vec![SideFiles::new("from-file", SOURCES_FILE, Content::Ids, &self.from_file)]
    }

    fn optional_rounds(&self) -> Vec<&'static str> {
        self.nearest.then_some("merge").into_iter().collect()
    }

    fn needs(&self, _threads: usize) -> Needs {
        Needs {
            is_symmetric: !self.directed,
            both_ends: !self.directed,
            one_block: self.compute_one_block_footprint(),
            in_blocks: vec![
                Footprint::of_assembly(SORTED_ENTRY_BYTES, 0.0),
                // A far node has its number and a claim, in vectors that grow. Pages of paths take the rest.
                Footprint { link: 4.0, node: 4.0, far_node: 1.5 * (4.0 + 8.0), ..Footprint::default() }.within(0.75),
            ],
            ..Needs::default()
        }
    }

    fn estimate_traffic(&self, links: f64, blocks: f64) -> Traffic {
        // The model in `docs/performance.md`.
        let (nodes, links) = (links / USUAL_LINKS_A_NODE, if self.directed { links } else { 2.0 * links });
        let search = (2.0 * (nodes * blocks).min(links) + if self.paths { 80.0 } else { 25.0 } * nodes)
            * if self.nearest { 1.0 } else { self.from.len().max(1) as f64 };
        Traffic {
            shuffled_bytes: (4.0 * links + search) as u64,
            disk_bytes: (4.0 * links + search.max(4.0 * links)) as u64,
        }
    }

    fn schema(&self, _has_all_columns: bool) -> Schema {
        let mut fields = vec![Field::node("source"), Field::node("node"), Field::count("degree")];
        fields.extend(self.paths.then(|| Field::list("path")));
        Schema { heading: "The first connections", fields, most_frequent: None }
    }

    fn amend_identity(&self, identity: &mut Identity) {
        for (option, ids) in [("--from", &self.from), ("--to", &self.to)].into_iter().filter(|(_, ids)| !ids.is_empty())
        {
            identity.insert(option.into(), distinct(ids).into_iter().map(String::from_utf8_lossy).join(" "));
        }
    }

    fn solve(&self, whole: Whole, task: &mut Task) -> Result<()> {
        one_block::solve(self, whole, task)
    }

    fn run_stage(&self, name: &str, task: &mut Task) -> Result<()> {
        let plan = task.plan;
        match name {
            "route" => {
                // A source's block must find it missing, even if it has no nodes at all.
                for block in distinct(&self.from).into_iter().map(|id| plan.partition().block_of(id)).dedup() {
                    task.out.send_unnumbered(block, Section::Hello, "", &())?;
                }
                stages::run(self, name, task)
            }
            "assemble" => assemble(task, false, |block, out| blocks::store(self, plan, block, out)),
            "degn-link" => blocks::link(task),
            "degn-send" => blocks::send(self, task),
            "degn-gather" => blocks::gather(self, task),
            "degn-ask-names" => order::ask_names(self, task),
            "degn-runs" => order::send_runs(self, task),
            "degn-merge" => order::merge(self, task),
            _ => stages::run(self, name, task),
        }
    }

    fn take_in(&self, round: &Finished, plan: &mut Plan) -> Result<Option<String>> {
        if round.kind == Kind::Graph {
            self.check_sources(&plan.state.totals)?;
        }
        blocks::take_in(round, plan)
    }

    fn is_settled(&self, state: &State) -> Result<bool> {
        let totals = &state.totals;
        let has_all_targets = totals.get(REACHED_TARGETS) == self.possible_rows(totals.get(KNOWN_TARGETS), totals);
        let is_over = |&reached: &u64| reached == 0 || (has_all_targets && !self.to.is_empty());
        Ok(Carried::of(state)?.frontiers.last().is_some_and(is_over) || state.supersteps == self.last_degree())
    }

    fn findings(&self, plan: &Plan) -> Result<Findings> {
        let (totals, mut findings) = (&plan.state.totals, Findings::default());
        if let steps @ 1.. = u64::from(plan.state.supersteps) {
            findings.stats.push(("supersteps", steps.into()));
            findings.of_result.push(counted(steps, "superstep"));
        }
        if !self.from_file.is_empty() {
            findings.stats.push(("unknown_sources", totals.get(UNKNOWN_SOURCES).into()));
            findings.of_input.push(counted(totals.get(UNKNOWN_SOURCES), "unknown source"));
        }
        if let targets @ 1.. = distinct(&self.to).len() as u64 {
            let unknown = targets - totals.get(KNOWN_TARGETS);
            let unreached = self.possible_rows(targets, totals) - totals.get(counters::ROWS);
            findings.stats.extend([("unknown_targets", unknown.into()), ("unreached_targets", unreached.into())]);
            findings.of_input.push(counted(unknown, "unknown target"));
            findings.of_result.push(format!("{} not reached", counted(unreached, "target")));
        }
        let mut rows = (1..=LAST_COUNTED_DEGREE).map(|degree| totals.at(ROWS_BY_DEGREE, degree)).collect_vec();
        rows.truncate(rows.iter().rposition(|&rows| rows > 0).map_or(1, |last| last + 1));
        let label = |degree: usize| format!("{degree}{}", if degree == LAST_COUNTED_DEGREE { "+" } else { "" });
        let bars = (1..).map(label).zip(rows.iter().map(|&rows| rows as f64)).collect();
        findings.charts.push(Bars { title: "Nodes at each distance", x_title: "steps", y_title: "nodes", bars });
        findings.stats.push(("rows_by_degree", rows.into()));
        Ok(findings)
    }
}

impl Options {
    fn compute_one_block_footprint(&self) -> Footprint {
        // A list's start and the node before it; its index in the frontier, a level and a claim; and its row.
        let node_bytes = 4.0 + 4.0 + 8.0 + 12.0 + 8.0 + 12.0;
        Footprint::of_one_block(if self.directed { 1.0 } else { 2.0 } * SORTED_ENTRY_BYTES, node_bytes)
    }

    fn max_links(&self) -> u32 {
        self.max_links.unwrap_or(u32::MAX)
    }

    fn last_degree(&self) -> u32 {
        self.degree.or(self.within).unwrap_or(u32::MAX)
    }

    fn reports(&self, degree: u32) -> bool {
        self.degree.is_none_or(|wanted| wanted == degree)
    }

    /// How many rows of this degree mention at most so many `cells` of nodes.
    fn rows_in(&self, cells: usize, degree: u32) -> usize {
        (cells / (2 + if self.paths { degree as usize + 1 } else { 0 })).max(1)
    }

    fn rows(&self, Connections { sources, degrees, nodes, paths }: Connections) -> Rows {
        let mut counts = [0; LAST_COUNTED_DEGREE + 1];
        degrees.chunk_by(u32::eq).for_each(|run| counts[LAST_COUNTED_DEGREE.min(run[0] as usize)] += run.len());
        counts
            .into_iter()
            .enumerate()
            .filter(|it| it.1 > 0)
            .for_each(|(degree, rows)| ROWS_BY_DEGREE.add_at(degree, rows));
        let columns = [Column::Nodes(sources), Column::Nodes(nodes), Column::Counts(degrees)];
        Rows { columns: columns.into_iter().chain(self.paths.then_some(Column::NodeLists(paths))).collect() }
    }
}
