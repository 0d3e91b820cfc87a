//! Puts the rows that the supersteps have left in their blocks in the order of the result: by source, degree and node.
//!
//! A page of one source's frontier has its place in that order already. Under `--nearest` a page has many sources, so
//! it is cut into short runs, which the sources' blocks merge.

use anyhow::Result;
use itertools::Itertools;

use super::blocks::{Carried, FRONT, Front, SEARCH_DIGITS};
use super::{Connections, Degrees};
use crate::graph::Csr;
use crate::rounds::lookup;
use crate::rounds::records::{Reader, Section};
use crate::rounds::task::Task;

/// The next page of a frontier that has rows, cut down to those, and its search's number.
fn next_rows(job: &Degrees, carried: &Carried, input: &mut Reader) -> Result<Option<(u32, Front)>> {
    while let Some(path) = input.seek(Section::State)? {
        let (search, rest) = path.split_at(SEARCH_DIGITS);
        if !rest.starts_with(FRONT) {
            input.skip(Section::State, &path)?;
            continue;
        }
        let mut front: Front = input.expect(Section::State)?;
        if !job.to.is_empty() {
            front = front.select(front.places().filter(|&place| carried.is_target(front.nodes[place])));
        }
        if job.reports(front.degree) && !front.nodes.is_empty() {
            return Ok(Some((u32::from_str_radix(search, 16)?, front)));
        }
    }
    Ok(None)
}

/// Mapper: the frontiers that are rows, in any order, to pages and their requests for names. Each block prints one
/// stretch of the result, about as long as the others.
pub fn ask_names(job: &Degrees, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let (carried, nodes) = (Carried::of(&plan.state)?, f64::from(plan.state.offsets[plan.blocks() as usize]));
    let mut rows_before = vec![0.0];
    for (degree, &reached) in (1..).zip(&carried.frontiers) {
        rows_before.push(rows_before[rows_before.len() - 1] + if job.reports(degree) { reached as f64 } else { 0.0 });
    }
    while let Some((search, front)) = next_rows(job, &carried, input)? {
        let (degree, first) = (front.degree as usize, front.nodes[0]);
        let (before, through) = (rows_before[degree - 1], rows_before[degree]);
        let within_source =
            (before + (through - before) * f64::from(first) / nodes) / rows_before[rows_before.len() - 1];
        let place = (f64::from(search) + within_source) / job.searches(&plan.state.totals) as f64;
        let home = ((place * f64::from(plan.blocks())) as u32).min(plan.blocks() - 1);
        lookup::ask(plan, out, home, format_args!("{search:06x}{degree:08x}{first:08x}"), job.rows(front.into()))?;
    }
    Ok(())
}

/// Mapper: the same frontiers to sorted runs. Each is keyed by its first row, so the shuffle delivers the runs in the
/// order in which a merge needs them.
pub fn send_runs(job: &Degrees, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let carried = Carried::of(&plan.state)?;
    // The merge holds a run of every page.
    let farthest = carried.frontiers.len() as u32;
    let run_rows = (job.rows_in(plan.page_cells(), farthest) / carried.pages.max(1) as usize).max(16);
    while let Some((_, front)) = next_rows(job, &carried, input)? {
        let (places, home) = (front.by_source(), |place: &usize| plan.state.owner(front.sources[*place]));
        for run in places.chunk_by(|a, b| home(a) == home(b)).flat_map(|places| places.chunks(run_rows)) {
            let (source, node) = (front.sources[run[0]], front.nodes[run[0]]);
            let path = format!("{source:08x}{:08x}{node:08x}", front.degree);
            out.send(home(&run[0]), Section::Outgoing, path, &front.select(run.iter().copied()))?;
        }
    }
    Ok(())
}

/// A row's source, degree and node, and its path.
type Row = ([u32; 3], Box<[u32]>);

/// Reducer: a block's runs to its `Rows`.
pub fn merge(job: &Degrees, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let page_rows = job.rows_in(plan.page_cells(), Carried::of(&plan.state)?.frontiers.len() as u32);
    while let Some(block) = input.next_block()? {
        let (mut waiting, mut pages, mut due) = (Vec::<Row>::new(), 0, page_rows);
        loop {
            let run: Option<Front> = input.take(Section::Outgoing)?;
            let row = |run: &Front, place: usize| -> Row {
                ([run.sources[place], run.degree, run.nodes[place]], run.paths.get_or_empty(place as u32).into())
            };
            if run.is_none() || waiting.len() >= due {
                waiting.sort_by_key(|row| row.0);
                let next = run.as_ref().map(|run| row(run, 0).0);
                let settled = waiting.partition_point(|row| next.is_none_or(|next| row.0 < next));
                for page in &waiting.drain(..settled).chunks(page_rows) {
                    lookup::store_rows(out, block, pages, job.rows(collect(page)))?;
                    pages += 1;
                }
                due = page_rows + 2 * waiting.len();
            }
            let Some(run) = run else { break };
            waiting.extend(run.places().map(|place| row(&run, place)));
        }
    }
    Ok(())
}

fn collect(rows: impl Iterator<Item = Row>) -> Connections {
    let mut found = Connections { sources: vec![], degrees: vec![], nodes: vec![], paths: Csr::default() };
    for ([source, degree, node], path) in rows {
        found.sources.push(source);
        found.degrees.push(degree);
        found.nodes.push(node);
        found.paths.push(path);
    }
    found
}
