//! Recommendations in one block: all threads on one graph, with no shuffle.

use std::borrow::Cow;

use anyhow::{Result, ensure};

use super::listed::{Listed, PairLists, Pairs};
use super::ties::{Lists, Ties};
use super::{Recommend, evaluate};
use crate::base::failure::Cause;
use crate::graph::{Graph, Keyed};
use crate::jobs::context::{Call, GraphView, ResultWriter, RowSink};
use crate::kernels::recommend::{Budget, Network, Suggestions, has_hubs};
use crate::rounds::counters::Phase;
use crate::rounds::job::GraphTooLarge;
use crate::rounds::load::Whole;
use crate::rounds::needs::Size;
use crate::rounds::printer::Printer;
use crate::rounds::side_data;
use crate::rounds::task::Task;

/// The side data of a whole graph.
pub struct SideLists {
    pub listed: Listed,
    pub pairs: PairLists,
    /// Of the graph together with them.
    pub size: Size,
}

pub fn solve(job: &Recommend, whole: Whole, task: &mut Task) -> Result<()> {
    let (plan, mut pairs) = (task.plan, Pairs::default());
    let listed = job.listed(
        plan,
        (&whole.side, &whole.own_nodes(plan)),
        |finder, user, batch| finder.find(user, &batch.texts),
        |file, _, user, candidate| pairs.extend(file, [[user, candidate]]),
    );
    let Graph { names, links } = whole.graph;
    let graph = GraphView { names: &names, links: Cow::Owned(links) };
    let mut size = graph.compute_size();
    size.name_bytes += whole.names.total_bytes() as f64;
    size.side_bytes = whole.side.batches.iter().map(|batch| side_data::bytes(batch) as f64).sum();
    drop(whole.side);
    let side = SideLists { listed, pairs: pairs.into_lists(), size };
    let printer = Printer::new(plan, &names, &whole.names).with_integers();
    let mut writer = ResultWriter::new(task, printer, |found| job.rows(plan, found));
    let outcome = search(job, graph, side, plan.output.has_all_columns(), &Call::for_task(plan), &mut writer);
    let is_out_of_memory = outcome.as_ref().is_err_and(|error| Cause::of(error) == Cause::OutOfMemory);
    ensure!(!is_out_of_memory || writer.is_open(), GraphTooLarge);
    outcome?;
    if job.trial.is_some() { Ok(()) } else { writer.finish() }
}

/// Writes the suggestions to `sink`, or in a trial only counts the hits.
pub fn search<S: RowSink<Suggestions>>(
    job: &Recommend,
    GraphView { names, links }: GraphView,
    side: SideLists,
    count_mutual: bool,
    call: &Call,
    sink: &mut S,
) -> Result<(), S::Error> {
    let (&Call { counters, progress, .. }, nodes) = (call, 0..names.len() as u32);
    let Ties { lists, back_lists, sizes, hidden, mut users } = counters.time(Phase::Build, || {
        let links = links.into_owned().without_weights();
        let (links, hashes) = (if job.bipartite.is_some() { links } else { links.without_loops() }, job.hashes(names));
        let inward = (!job.are_friends()).then(|| links.clone().into_lists(Keyed::ByTarget, nodes.clone()));
        let outward = links.into_lists(if job.are_friends() { Keyed::ByBoth } else { Keyed::BySource }, nodes);
        job.ties(counters, Lists { outward, inward, level: |node| node }, side.listed, [&hashes; 2])
    });
    let footprint = job.compute_search_footprint(call.threads, has_hubs(back_lists.as_ref().unwrap_or(&lists)));
    call.check_memory(footprint, side.size)?;
    let PairLists { excluded, shown, tested } = side.pairs;
    let network = Network { lists, back_lists, sizes, excluded, shown };
    let (budget, searches) =
        (Budget { spare_bytes: call.spare_bytes, cells: call.result_cells }, job.searches(count_mutual));

    if let Some(trial) = &job.trial {
        let is_linked = |user, other| user == other || network.lists.get(user).binary_search(&other).is_ok();
        let sought = trial.sought(hidden, &tested, is_linked, &mut users);
        evaluate::count_sought(counters, &users, &sought);
        for (index, options) in searches.into_iter().enumerate() {
            progress(format_args!("trying score {} of {}", index + 1, evaluate::SCORES));
            let count = |found| evaluate::count_hits(counters, index, &found, &sought, 0);
            counters.time(Phase::Solve, || network.recommend(&users, options, budget, count, Ok::<(), S::Error>))?;
        }
        return Ok(());
    }
    let ((prepare, mut write), mut done) = (sink.split(), 0);
    let prepare = |found: Suggestions| (found.users.len(), prepare(found));
    let write = |(count, rows)| {
        done += count;
        progress(format_args!("recommending: {done} of {} users", users.len()));
        write(rows)
    };
    counters.time(Phase::Solve, || network.recommend(&users, searches[0], budget, prepare, write))
}
