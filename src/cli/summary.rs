//! What a run tells about itself: the plan under `--dry-run`, the summary, and the figures of `--stats`.

use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use serde_json::Value;

use crate::base::{Bytes, counted};
use crate::formats::Input;
use crate::formats::output::OutputFormat;
use crate::rounds::counters::{self, Phase, series_place};
use crate::rounds::job::{Findings, Job};
use crate::rounds::plan::{Plan, SideFileInfo, Traffic};

#[derive(Serialize)]
pub struct Figures {
    pub command: &'static str,
    pub nodes: u64,
    pub edges: u64,
    pub blocks: u32,
    /// With many blocks, the mean of each run of them.
    pub block_links: Vec<u64>,
    pub rows: u64,
    pub links_read: u64,
    /// None under `--without`, whose links cannot be told from repeats.
    pub repeats: Option<u64>,
    pub self_loops: u64,
    pub skipped_lines: u64,
    pub comment_lines: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    side_files: Vec<SideFileStats>,
    /// What only some options lead to, each with its key in `--stats` and its phrase in the summary.
    #[serde(skip)]
    optional: Vec<(&'static str, &'static str, u64)>,
    /// None in one block.
    #[serde(flatten)]
    pub traffic: Option<Traffic>,
    pub seconds: f64,
    /// Each phase's name and seconds.
    pub phases: Vec<(String, f64)>,
    #[serde(skip)]
    is_summary: bool,
    #[serde(skip)]
    pub findings: Findings,
}

#[derive(Serialize)]
struct SideFileStats {
    option: String,
    file: String,
    rows_read: u64,
    rows_matched: u64,
}

impl Figures {
    pub fn of(job: &dyn Job, plan: &Plan, elapsed: Duration) -> anyhow::Result<Figures> {
        let totals = &plan.state.totals;
        let timed = |phase: Phase| {
            (format!("{phase:?}").to_lowercase(), totals.at(counters::MICROS, phase as usize) as f64 / 1e6)
        };
        let phases = match plan.state.one_block {
            true => Phase::ALL.into_iter().map(timed).filter(|&(_, seconds)| seconds > 0.0).collect(),
            false => plan.state.finished.clone(),
        };
        let (links_read, self_loops) = (
            totals.get(counters::EDGES_READ),
            if plan.needs.has_two_kinds { 0 } else { totals.get(counters::SELF_LOOPS) },
        );
        let dropped_loops = if plan.needs.keeps_self_loops { 0 } else { self_loops };
        let describe_side_file = |(index, SideFileInfo { option, file, .. })| {
            let [rows_read, rows_matched] =
                [counters::SIDE_ROWS_READ, counters::SIDE_ROWS_MATCHED].map(|it| totals.at(it, index));
            SideFileStats { option, file, rows_read, rows_matched }
        };
        Ok(Figures {
            command: job.command(),
            nodes: totals.get(counters::NODES),
            edges: totals.get(counters::EDGES),
            blocks: plan.blocks(),
            block_links: block_links(plan),
            rows: totals.get(counters::ROWS),
            links_read,
            repeats: (totals.get(counters::REMOVED_NODES) == 0)
                .then(|| links_read.saturating_sub(totals.get(counters::DISTINCT_EDGES) + dropped_loops)),
            self_loops,
            skipped_lines: totals.get(counters::LINES_SKIPPED),
            comment_lines: totals.get(counters::COMMENTS),
            side_files: plan.side_files.iter().cloned().enumerate().map(describe_side_file).collect(),
            optional: optional_counts(plan),
            traffic: (!plan.state.one_block).then_some(plan.state.traffic),
            seconds: elapsed.as_secs_f64(),
            phases,
            is_summary: job.is_summary(),
            findings: job.findings(plan)?,
        })
    }

    /// As `--stats` has them.
    pub fn to_json(&self) -> serde_json::Result<Value> {
        let mut json = serde_json::to_value(self)?;
        self.optional.iter().for_each(|&(key, _, count)| json[key] = count.into());
        for (key, value) in &self.findings.stats {
            json[*key] = value.clone();
        }
        Ok(json)
    }
}

fn optional_counts(plan: &Plan) -> Vec<(&'static str, &'static str, u64)> {
    let (total, has_removed) =
        (|counter| plan.state.totals.get(counter), plan.side_files.iter().any(|file| file.option == "--without"));
    let all = [
        (!plan.reading.graph.conditions.is_empty(), "filtered_rows", "filtered row", total(counters::FILTERED_ROWS)),
        (plan.filtered_files > 0, "filtered_files", "filtered file", plan.filtered_files as u64),
        (has_removed, "removed_nodes", "removed node", total(counters::REMOVED_NODES)),
        (plan.has_names, "named_nodes", "named node", total(counters::NAMED_NODES)),
        (plan.output.format == OutputFormat::Csv, "guarded_cells", "", total(counters::GUARDED_CELLS)),
    ];
    all.into_iter().filter(|row| row.0).map(|(_, key, thing, count)| (key, thing, count)).collect()
}

fn block_links(plan: &Plan) -> Vec<u64> {
    let (totals, blocks) = (&plan.state.totals, plan.blocks());
    if blocks == 1 {
        return vec![totals.get(counters::EDGES)];
    }
    let runs = (0..blocks).map(|block| series_place(block, blocks)).dedup_with_count();
    runs.map(|(blocks, place)| totals.at(counters::BLOCK_LINKS, place) / blocks as u64).collect()
}

/// How the files were read, a line for each run of files that were read alike.
pub fn readings(plan: &Plan) -> Vec<String> {
    let describe = |alike: &[Input]| {
        let others =
            if alike.len() > 1 { format!(" and {}", counted(alike.len() as u64 - 1, "other")) } else { String::new() };
        format!("{}{others}: {}", alike[0].name.escape_debug(), alike[0].describe())
    };
    plan.inputs.chunk_by(|a, b| a.table == b.table && a.describe() == b.describe()).map(describe).collect()
}

pub fn text(plan: &Plan, figures: &Figures) -> String {
    let mut lines: Vec<String> = readings(plan).into_iter().map(|reading| format!("read {reading}")).collect();
    let input = [
        (figures.links_read, "link"),
        (figures.repeats.unwrap_or(0), "repeat"),
        (figures.self_loops, "self-loop"),
        (figures.skipped_lines, "skipped line"),
        (figures.comment_lines, "comment"),
    ];
    let optional = figures.optional.iter().filter(|row| !row.1.is_empty()).map(|&(_, thing, count)| (count, thing));
    let input = input.into_iter().filter(|&(_, thing)| thing != "repeat" || figures.repeats.is_some());
    let mut found =
        input.chain(optional).map(|(count, thing)| counted(count, thing)).chain(figures.findings.of_input.clone());
    lines.push(format!("found {}", found.join(", ")));
    lines.extend(figures.side_files.iter().map(|SideFileStats { option, file, rows_read, rows_matched }| {
        format!("{option} {}: {} read, {rows_matched} matched", file.escape_debug(), counted(*rows_read, "row"))
    }));
    lines.extend(figures.traffic.map(|Traffic { shuffled_bytes, disk_bytes }| {
        format!("shuffled {}, and needed at most {} of disk", Bytes(shuffled_bytes), Bytes(disk_bytes))
    }));
    if let guarded @ 1.. = plan.state.totals.get(counters::GUARDED_CELLS) {
        lines.push(format!("put a ' before {} that a spreadsheet could run as a formula", counted(guarded, "ID")));
    }
    let mut facts =
        vec![counted(figures.nodes, "node"), counted(figures.edges, "edge"), counted(figures.blocks.into(), "block")];
    facts.extend(figures.findings.of_result.clone());
    facts.extend((!figures.is_summary).then(|| counted(figures.rows, "row")));
    lines.push(format!("{}: {}, {:.2} s", figures.command, facts.join(", "), figures.seconds));
    lines.join("\n")
}

/// The head of `--dry-run`'s output.
pub fn plan(job: &dyn Job, plan: &Plan) -> String {
    let links = counted(plan.estimated_links as u64, "link");
    let blocks = counted(plan.estimated_blocks.into(), "block");
    let blocks = match (plan.requested_blocks, plan.state.one_block) {
        (Some(_), _) => blocks,
        (None, true) => format!("{blocks}, or more if the nodes turn out not to fit"),
        (None, false) => format!("about {blocks}; the survey decides"),
    };
    let task = format!("each task has {} of memory and {}", plan.memory, counted(plan.threads as u64, "thread"));
    let traffic = (!plan.state.one_block).then(|| {
        let Traffic { shuffled_bytes, disk_bytes } =
            job.estimate_traffic(plan.estimated_links, plan.estimated_blocks.into());
        format!(
            "a usual graph of this size shuffles about {} and needs {} of disk",
            Bytes(shuffled_bytes),
            Bytes(disk_bytes)
        )
    });
    let lines = readings(plan).into_iter().chain([format!("about {links}, in {blocks}"), task]).chain(traffic);
    lines.map(|line| format!("# {line}\n")).collect()
}
