//! N-degree connections in one block.

use std::borrow::Cow;

use anyhow::Result;
use itertools::Itertools;

use super::ends::Ends;
use super::{Connections, Degrees, Options};
use crate::base::parallel::in_order;
use crate::base::radix;
use crate::graph::{Csr, Graph, Keyed};
use crate::jobs::context::{Call, Context, GraphView, ResultWriter, RowSink, Stats};
use crate::kernels::search::{Level, Meeting, Search, note};
use crate::rounds::counters::Phase;
use crate::rounds::load::Whole;
use crate::rounds::printer::Printer;
use crate::rounds::task::Task;
use crate::rounds::{census, counters};

/// Fewer rows are printed sooner than threads can be told to.
const PARALLEL_ROWS: usize = 1 << 14;

#[derive(Clone, Copy)]
struct Row {
    source: u32,
    degree: u32,
    node: u32,
}

struct Solver<'a, S> {
    job: &'a Options,
    result_cells: usize,
    sink: &'a mut S,
    /// For `--paths` and `--to`: the node before each that the current search has reached.
    previous: Vec<u32>,
}

/// Searches `graph` from each source. Rows are by source, then degree, then node.
pub fn run<S: RowSink<Connections> + Send>(
    graph: &Graph,
    options: &Options,
    context: &Context,
    sink: &mut S,
) -> Result<Stats, S::Error> {
    let (graph, mut options) = (GraphView::borrow(graph), options.clone());
    for (name, nodes) in [("sources", Some(&mut options.sources)), ("targets", options.targets.as_mut())] {
        let Some(nodes) = nodes else { continue };
        graph.check_nodes(name, nodes)?;
        nodes.sort_unstable();
        nodes.dedup();
    }
    let ((), totals) = context.run(|call| {
        call.check_memory(options.compute_one_block_footprint(), graph.compute_size())?;
        search_graph(graph, &options, call, sink)
    })?;
    Ok(Stats::from_totals(&totals))
}

pub(super) fn solve(job: &Degrees, whole: Whole, task: &mut Task) -> Result<()> {
    let plan = task.plan;
    let Ends { sources, targets } = job.own_ends(&whole.side, &whole.own_nodes(plan))?;
    job.check_sources(&counters::so_far())?;
    let options = Options { sources, targets: (!job.to.is_empty()).then_some(targets), ..job.options.clone() };
    let Graph { names, links } = whole.graph;
    let mut writer = ResultWriter::new(task, Printer::new(plan, &names, &whole.names), |batch| job.rows(batch));
    search_graph(GraphView { names: &names, links: Cow::Owned(links) }, &options, &Call::for_task(plan), &mut writer)?;
    writer.finish()
}

/// The sources and targets must be sorted and distinct.
fn search_graph<S: RowSink<Connections>>(
    GraphView { names, links }: GraphView,
    job: &Options,
    &Call { counters, progress, result_cells, .. }: &Call,
    sink: &mut S,
) -> Result<(), S::Error> {
    let (keyed, nodes) = (if job.directed { Keyed::BySource } else { Keyed::ByBoth }, 0..names.len() as u32);
    let build = || links.into_owned().without_weights().without_loops().into_lists(keyed, nodes);
    let (lists, Options { sources, targets, .. }) = (counters.time(Phase::Build, build), job);
    census::count_graph(counters, census::edges(&lists, !job.directed, |node| node), lists.lengths());
    let has_targets = targets.as_ref().is_some_and(|targets| !targets.is_empty());
    let in_links = (job.directed && has_targets).then(|| lists.transposed(lists.count()));

    let previous = vec![0; if job.paths || targets.is_some() { names.len() } else { 0 }];
    let mut solver = Solver { job, result_cells, sink, previous };
    counters.time(Phase::Solve, || {
        for (index, starts) in sources.chunks(if job.nearest { usize::MAX } else { 1 }).enumerate() {
            match starts.len() {
                1 => progress(format_args!("searching from source {} of {}", index + 1, sources.len())),
                all => progress(format_args!("searching from {all} sources at once")),
            }
            let search = Search::from_nearest(&lists, starts).with_max_links(job.max_links());
            match targets {
                None => solver.print_all(search)?,
                Some(targets) => solver.print_targets(search, in_links.as_ref().unwrap_or(&lists), targets)?,
            }
        }
        Ok(())
    })
}

impl<S: RowSink<Connections>> Solver<'_, S> {
    fn print_all(&mut self, search: Search) -> Result<(), S::Error> {
        let (job, mut rows) = (self.job, Vec::new());
        for level in search.take(job.last_degree() as usize) {
            if job.paths {
                note(&level, &mut self.previous);
            }
            let Level { degree, nodes, sources, .. } = level;
            let reported = sources.into_iter().zip(nodes).take_while(|_| job.reports(degree));
            rows.extend(reported.map(|(source, node)| Row { source, degree, node }));
            if !job.nearest {
                self.print(&std::mem::take(&mut rows))?;
            }
        }
        radix::sort_by_key(&mut rows, &mut Vec::new(), |row| row.source);
        self.print(&rows)
    }

    fn print_targets(&mut self, search: Search, back_lists: &Csr, targets: &[u32]) -> Result<(), S::Error> {
        let (job, mut meeting) = (self.job, Meeting::new(search, back_lists, &mut self.previous));
        let row = |&node: &u32| {
            let path = meeting.path_to(node, job.last_degree())?;
            Some(Row { source: path[0], degree: path.len() as u32 - 1, node })
        };
        let rows = targets.iter().filter_map(row).filter(|row| row.degree > 0 && job.reports(row.degree));
        let rows = rows.sorted_by_key(|row| (row.source, row.degree)).collect_vec();
        self.print(&rows)
    }

    fn print(&mut self, rows: &[Row]) -> Result<(), S::Error> {
        let Solver { job, result_cells, sink, previous } = self;
        let (prepare, mut write) = sink.split();
        let encode = |run: &[Row]| {
            let column = |cell: fn(&Row) -> u32| run.iter().map(cell).collect();
            let paths = if job.paths { paths(run, previous) } else { Csr::default() };
            let (sources, degrees, nodes) =
                (column(|row| row.source), column(|row| row.degree), column(|row| row.node));
            prepare(Connections { sources, degrees, nodes, paths })
        };
        let farthest = rows.iter().map(|row| row.degree).max().unwrap_or(0);
        let mut runs = rows.chunks(job.rows_in(PARALLEL_ROWS.min(*result_cells), farthest));
        match rows.len() < PARALLEL_ROWS {
            true => runs.try_for_each(|run| write(encode(run))),
            false => in_order(runs, encode, write),
        }
    }
}

fn paths(rows: &[Row], previous: &[u32]) -> Csr {
    let mut paths = Csr::default();
    for (place, row) in (0..).zip(rows) {
        paths.push(
            std::iter::successors(Some(row.node), |&node| Some(previous[node as usize])).take(row.degree as usize + 1),
        );
        let span = paths.span(place);
        paths.items[span].reverse();
    }
    paths
}
