//! Friend recommendations, and `hoprank evaluate`, which runs the same rounds.

#[doc(hidden)]
pub mod bare;
mod blocks;
mod evaluate;
mod library;
mod listed;
mod memory;
mod one_block;
mod options;
mod popular;
mod searcher;
mod send;
mod ties;
mod tiles;
mod walk;

use anyhow::{Result, ensure};
use clap::ValueEnum;
pub use evaluate::Outcome;
pub use library::{Options, TestEdges, evaluate, run};
use listed::{EXCLUDED, KNOWN_USERS, SHOWN, TESTED, UNKNOWN_EXCLUDED, UNKNOWN_USERS, USERS};
use options::Trial;
pub use options::{Bipartite, Fill, Follows, ScoreName};
pub(super) use options::{Evaluate, Recommend};

use crate::base::counted;
use crate::formats::rows::{Column, Field, Rows};
use crate::formats::{Content, NodeKind};
use crate::graph::Names;
use crate::kernels::recommend::{self as kernel, Hop, SHORT_TOP, Score, Suggestions};
use crate::require;
use crate::rounds::counters::{Counter, Totals};
use crate::rounds::finished::{Finished, Kind};
use crate::rounds::job::{Bars, Findings, Job, Schema, Script, SideFiles};
use crate::rounds::load::Whole;
use crate::rounds::memory::USUAL_LINKS_A_NODE;
use crate::rounds::needs::Needs;
use crate::rounds::plan::{Plan, Traffic};
use crate::rounds::split::assemble::assemble;
use crate::rounds::stages;
use crate::rounds::task::Task;

pub(super) const SCRIPT: Script = crate::script!("deg2.sh");

const SEARCHED_USERS: Counter = Counter("Users");
/// Those who got any suggestion, and those whose best is only popular.
const SERVED_USERS: Counter = Counter("ServedUsers");
const FILLED_USERS: Counter = Counter("FilledUsers");
const CANDIDATES: Counter = Counter("Candidates");
/// Blocks that wrote out each tile's finds.
const SPILLS: Counter = Counter("RoundSpills");

impl Job for Recommend {
    fn command(&self) -> &'static str {
        if self.trial.is_some() { "evaluate" } else { "recommend" }
    }

    fn script(&self) -> Script {
        SCRIPT
    }

    fn check(&self, has_removed_nodes: bool) -> Result<()> {
        let is_walk = self.score == ScoreName::Walk;
        let objections = [
            (self.trial.is_some() && self.rules.top == usize::MAX, "precision at k needs a number for --top"),
            (self.rules.via.is_some() && !self.has_walk(), "--via needs --score walk"),
            (self.bipartite == Some(Bipartite::Items) && !is_walk, "only --score walk leads from a user to items"),
            (self.bipartite == Some(Bipartite::Similar) && is_walk, "--bipartite similar needs a two-step score"),
            (
                self.bipartite.is_some() && has_removed_nodes,
                "under --bipartite, an ID in --without may be a user or an item; drop rows with --where, or ban items \
                 with --exclude",
            ),
        ];
        objections.into_iter().try_for_each(|(holds, why)| {
            require!(!holds, Usage, "{why}");
            Ok(())
        })
    }

    fn side_files(&self) -> Vec<SideFiles<'_>> {
        let subject = self.bipartite.map(|it| if it == Bipartite::Items { NodeKind::User } else { NodeKind::Item });
        let create = |name, role, content, paths, second: Option<NodeKind>| {
            let node_kinds = subject.map(|subject| [subject, second.unwrap_or(subject)]);
            SideFiles { node_kinds, ..SideFiles::new(name, role, content, paths) }
        };
        vec![
            create("users", USERS, Content::Ids, &self.rules.users, None),
            create("exclude", EXCLUDED, Content::ExcludedIdsOrPairs, &self.rules.exclude, Some(NodeKind::Item)),
            create("shown", SHOWN, Content::ExcludedPairs, &self.rules.shown, Some(NodeKind::Item)),
            create("test", TESTED, Content::Edges, self.trial.as_ref().map_or(&[], |trial| &trial.test), None),
        ]
    }

    fn needs(&self, threads: usize) -> Needs {
        let (one_block, in_blocks) = self.footprints(threads);
        Needs {
            is_symmetric: self.are_friends(),
            both_ends: true,
            has_two_kinds: self.bipartite.is_some(),
            keeps_self_loops: self.bipartite.is_some(),
            adds_nodes: self.fill.map(|_| USERS),
            one_block,
            in_blocks,
            one_block_search: self.compute_search_footprint(threads, true),
            ..Needs::default()
        }
    }

    fn optional_rounds(&self) -> Vec<&'static str> {
        [("walk", self.has_walk()), ("result", self.trial.is_none())]
            .into_iter()
            .filter(|it| it.1)
            .map(|it| it.0)
            .collect()
    }

    fn estimate_traffic(&self, links: f64, blocks: f64) -> Traffic {
        // The model in `docs/performance.md`. A list travels to at most as many blocks as it has entries.
        let (entries, rows) = (2.0 * links, links / USUAL_LINKS_A_NODE * self.rules.top.min(100) as f64);
        let (graph, tiles, results) =
            (4.0 * entries, 2.5 * entries * blocks.min(8.0 * USUAL_LINKS_A_NODE), 12.0 * rows);
        // In the walk, a block needs a list for each of its users' nearest nodes.
        let near = if self.has_walk() { links / USUAL_LINKS_A_NODE * self.rules.via() as f64 } else { 0.0 };
        let tiles = tiles + 30.0 * near + 2.5 * (entries * blocks).min(near * 8.0 * USUAL_LINKS_A_NODE);
        Traffic { shuffled_bytes: (graph + tiles + 2.0 * results) as u64, disk_bytes: (graph + tiles + results) as u64 }
    }

    fn schema(&self, has_all_columns: bool) -> Schema {
        if self.trial.is_some() {
            let fields = vec![Field::node("score"), Field::number("precision"), Field::number("recall")];
            return Schema { heading: "The scores compared", fields, most_frequent: None };
        }
        let score = if self.score == ScoreName::Mutual { Field::count("score") } else { Field::number("score") };
        let mut fields = vec![Field::node("user"), Field::node("candidate")];
        fields.extend(if has_all_columns {
            vec![Field::count("position"), score, Field::count("mutual")]
        } else {
            vec![score]
        });
        fields.extend((self.explain > 0).then(|| Field::list("via")));
        // --names is for the items.
        fields[0].takes_names = self.bipartite != Some(Bipartite::Items);
        fields
            .iter_mut()
            .filter(|field| field.name == "via")
            .for_each(|via| via.takes_names = self.bipartite.is_none());
        Schema { heading: "The first users' suggestions", fields, most_frequent: Some((1, "The most suggested")) }
    }

    fn solve(&self, whole: Whole, task: &mut Task) -> Result<()> {
        one_block::solve(self, whole, task)
    }

    fn run_stage(&self, name: &str, task: &mut Task) -> Result<()> {
        let plan = task.plan;
        match name {
            "assemble" => assemble(task, self.hiding().is_some(), |block, out| blocks::store(self, plan, block, out)),
            "deg2-link" => blocks::link(self, task),
            "deg2-lists" => send::friends_lists(self, task),
            "deg2-score" => tiles::score(self, Hop::TwoSteps, task),
            "deg2-ask-lists" => walk::ask_for_lists(task),
            "deg2-nearest-lists" => send::nearest_lists(self, task),
            "deg2-walk" => tiles::score(self, Hop::Walk, task),
            "deg2-regroup" => tiles::regroup(task),
            "deg2-merge" => tiles::merge(self, task),
            _ => stages::run(self, name, task),
        }
    }

    fn take_in(&self, round: &Finished, plan: &mut Plan) -> Result<Option<String>> {
        let has_users = round.counted.get(KNOWN_USERS) > 0 || round.counted.get(UNKNOWN_USERS) == 0;
        ensure!(has_users || self.fill.is_some(), "--users: none of these users is in the graph");
        plan.state.optional_rounds.extend((round.counted.get(SPILLS) > 0).then(|| "merge".into()));
        if round.kind == Kind::Graph {
            blocks::take_in_links(self, round, plan)?;
        }
        Ok(None)
    }

    fn is_summary(&self) -> bool {
        self.trial.is_some()
    }

    fn rows_from_counters(&self, totals: &Totals) -> Result<Option<(Rows, Names)>> {
        self.trial.as_ref().map(|trial| trial.table(self.rules.top, totals)).transpose()
    }

    fn findings(&self, plan: &Plan) -> Result<Findings> {
        let (totals, mut findings) = (&plan.state.totals, Findings::default());
        for (files, counter, key, thing) in [
            (&self.rules.users, UNKNOWN_USERS, "unknown_users", "unknown user"),
            (&self.rules.exclude, UNKNOWN_EXCLUDED, "unknown_excluded", "unknown excluded ID"),
        ] {
            if !files.is_empty() {
                findings.stats.push((key, totals.get(counter).into()));
                findings.of_input.push(counted(totals.get(counter), thing));
            }
        }
        if self.trial.is_some() {
            let (users, outcomes) = (totals.get(evaluate::TESTED_USERS), evaluate::outcomes(self.rules.top, totals));
            findings.of_result.push(format!("precision and recall over {}", counted(users, "user")));
            let mut chart = |title, unit, share: fn(&evaluate::Outcome) -> f64| {
                let bars = outcomes.iter().map(|outcome| (outcome.score.clone(), share(outcome))).collect();
                findings.charts.push(Bars { title, x_title: "", y_title: unit, bars });
            };
            chart("Recall", "share of the links found", |outcome| outcome.recall);
            chart("Coverage", "share of users served", |outcome| outcome.coverage);
            let sought = totals.get(evaluate::SOUGHT_LINKS);
            findings.stats.extend([("tested_users", users.into()), ("sought_links", sought.into())]);
            findings.stats.push(("scores", serde_json::json!(outcomes)));
            return Ok(findings);
        }
        let [users, served, filled] = [SEARCHED_USERS, SERVED_USERS, FILLED_USERS].map(|counter| totals.get(counter));
        let subject = if self.bipartite == Some(Bipartite::Similar) { "item" } else { "user" };
        findings.stats.extend([("users", users.into()), ("users_without_suggestions", (users - served).into())]);
        findings.of_result.push(format!("{} with no suggestion", counted(users - served, subject)));
        let mut bars = vec![("by score".into(), (served - filled) as f64), ("none".into(), (users - served) as f64)];
        if self.fill.is_some() {
            findings.stats.push(("users_with_only_popular", filled.into()));
            findings.of_result.push(format!("{} with only popular ones", counted(filled, subject)));
            bars.insert(1, ("only popular".into(), filled as f64));
        }
        findings.charts.push(Bars { title: "Coverage", x_title: "suggestions", y_title: "users", bars });
        Ok(findings)
    }
}

impl Recommend {
    fn are_friends(&self) -> bool {
        self.rules.follows == Follows::Friends && self.bipartite.is_none()
    }

    /// The trial, if it hides links.
    fn hiding(&self) -> Option<&Trial> {
        self.trial.as_ref().filter(|trial| trial.is_hiding())
    }

    /// The scores to compute: `evaluate` tries them all, and none.
    fn scores(&self) -> Vec<Score> {
        let names = if self.trial.is_some() { ScoreName::value_variants() } else { std::slice::from_ref(&self.score) };
        names.iter().map(|&name| self.rules.score(name)).chain(self.trial.as_ref().map(|_| Score::None)).collect()
    }

    fn has_walk(&self) -> bool {
        self.trial.is_some() || self.score == ScoreName::Walk
    }

    fn needs_popular(&self) -> bool {
        self.trial.is_some() || self.fill.is_some()
    }

    /// Whether the search needs to know how many friends each candidate has, or that it is banned.
    fn needs_sizes(&self) -> bool {
        self.scores().contains(&Score::Jaccard) || !self.rules.exclude.is_empty() || self.needs_popular()
    }

    /// Whether the search needs the whole length of a list of which it has one tile.
    fn needs_lengths(&self) -> bool {
        !self.counts_votes() || self.rules.top > SHORT_TOP
    }

    fn counts_votes(&self) -> bool {
        self.scores().iter().all(|score| matches!(score, Score::Mutual | Score::Jaccard))
    }

    /// The kernel's options for each score.
    fn searches(&self, count_mutual: bool) -> Vec<kernel::Options> {
        let count_mutual = count_mutual && self.score != ScoreName::Mutual;
        let (top, min_mutual, explain) = (self.rules.top, self.rules.min_mutual, self.explain);
        let fills = |score| self.fill.is_some() || score == Score::None;
        let search =
            |score| kernel::Options { score, top, min_mutual, explain, count_mutual, fill_popular: fills(score) };
        self.scores().into_iter().map(search).collect()
    }

    fn rows(&self, plan: &Plan, found: Suggestions) -> Rows {
        let Suggestions { users, candidates, mutual_counts, mutual_friends, .. } = found;
        let best = (0..candidates.count()).filter_map(|place| candidates.weights_of(candidates.span(place)).first());
        SERVED_USERS.add(best.clone().count());
        FILLED_USERS.add(best.filter(|&&score| score == 0.0).count());
        CANDIDATES.add(candidates.items.len());
        let mut repeated = Vec::with_capacity(candidates.items.len());
        users.iter().zip(&candidates.starts[1..]).for_each(|(&user, &end)| repeated.resize(end as usize, user));
        let positions =
            plan.output.has_all_columns().then(|| candidates.lengths().flat_map(|rows| 1..rows + 1).collect());
        let counts = || candidates.weights.iter().map(|&count| count as u32).collect();
        let (scores, mutual_counts) = match self.score {
            ScoreName::Mutual => (Column::Counts(counts()), if positions.is_some() { counts() } else { Vec::new() }),
            _ => (Column::Numbers(candidates.weights), mutual_counts),
        };
        let mut columns = vec![Column::Nodes(repeated), Column::Nodes(candidates.items)];
        match positions {
            Some(positions) => columns.extend([Column::Counts(positions), scores, Column::Counts(mutual_counts)]),
            None => columns.push(scores),
        }
        columns.extend((self.explain > 0).then_some(Column::NodeLists(mutual_friends)));
        Rows { columns }
    }
}
