//! How result rows get their names, in pages that each fit a task's memory.
//!
//! One round's mapper [`ask`]s: it sends a page of rows to the block that will print it, and a request to each block
//! that owns some of its nodes. The next round's mapper, joined with the stored graph, answers. Its reducer then meets
//! each page followed by its names in node order.

use std::fmt::Display;

use anyhow::Result;

use super::plan::Plan;
use super::printer::{Prepared, Printer};
use super::records::{Reader, Section, Writer};
use super::task::Task;
use crate::base::parallel::pipeline;
use crate::formats::rows::{Column, Rows};
use crate::graph::Names;
use crate::graph::ids::Ranking;

/// Asks for the names in `rows` of global numbers, which block `home` will print in the order of `page`. All pages of a
/// round have names of one width.
pub fn ask(plan: &Plan, out: &mut Writer, home: u32, page: impl Display, mut rows: Rows) -> Result<()> {
    let ranking = Ranking::of(&rows.columns.iter().map(Column::nodes).collect::<Vec<_>>(), u32::MAX);
    for column in &mut rows.columns {
        ranking.apply(column.nodes_mut());
    }
    out.send(home, Section::Page, format_args!("{page}p"), &rows)?;
    let (nodes, offsets) = (ranking.members(), &plan.state.offsets);
    let mut rest = &nodes[..];
    while let Some(&first) = rest.first() {
        let owner = plan.state.owner(first);
        let (owned, later) = rest.split_at(rest.partition_point(|&node| node < offsets[owner as usize + 1]));
        let owned: Vec<u32> = owned.iter().map(|node| node - offsets[owner as usize]).collect();
        let request = Request { home, page: page.to_string().into(), nodes: owned };
        out.send(owner, Section::Request, format_args!("{page}.{home:04}"), &request)?;
        rest = later;
    }
    Ok(())
}

/// Mapper: each block's `Rows` to pages that it will print and their requests for names.
pub fn ask_for_rows(Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    while let Some(block) = input.next_block()? {
        let ask_in_parts = |(page, mut rows): (u32, Rows)| {
            let cells: usize = rows.columns.iter().map(|column| column.nodes().len()).sum();
            let (part_rows, mut draft) =
                (rows.count().div_ceil(cells.div_ceil(2 * plan.page_cells())), Writer::draft(plan));
            for part in (0..rows.count().div_ceil(part_rows)).rev() {
                ask(plan, &mut draft, block, format_args!("{page:08x}{part:06x}"), rows.split_off(part * part_rows))?;
            }
            Ok(draft)
        };
        input.for_each((Section::Rows, ""), ask_in_parts, |draft| out.append(draft))?;
    }
    Ok(())
}

/// Stores some of a `block`'s rows for [`ask_for_rows`]. They are printed in the order of `page`.
pub fn store_rows(out: &mut Writer, block: u32, page: u32, rows: Rows) -> Result<()> {
    out.send(block, Section::Rows, format_args!("{page:08x}"), &(page, rows))
}

struct Request {
    home: u32,
    page: Vec<u8>,
    nodes: Vec<u32>,
}
crate::packed!(Request { home, page, nodes });

/// The current block's stored IDs, and its [`crate::formats::rows::Labels::names`].
pub fn read_names(input: &mut Reader) -> Result<(Names, Names)> {
    Ok((input.take(Section::Names)?.unwrap_or_default(), input.take(Section::Names)?.unwrap_or_default()))
}

/// Mapper: passes on the pages, and answers the requests from the stored graph.
pub fn send_names(Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    while let Some(block) = input.next_block()? {
        let (ids, names) = read_names(input)?;
        let needs_ids = names.is_empty() || plan.output.fields.iter().any(|field| !field.takes_names);
        let select =
            |all: &Names, is_needed, nodes: &[u32]| all.select(nodes.iter().copied().take_while(|_| is_needed));
        input.forward(Section::Page, "", out)?;
        let answer = |Request { home, page, nodes }| {
            let labels = (select(&ids, needs_ids, &nodes), select(&names, !names.is_empty(), &nodes));
            let (mut reply, page) = (Writer::draft(plan), String::from_utf8_lossy(&page));
            reply.send(home, Section::Page, format_args!("{page}r{block:04}"), &labels)?;
            Ok(reply)
        };
        input.for_each((Section::Request, ""), answer, |reply| out.append(reply))?;
    }
    Ok(())
}

/// Reducer: pages of rows and their names to the result.
pub fn print(task: &mut Task) -> Result<()> {
    let (mut sink, plan) = (task.open_result()?, task.plan);
    let prepare = |(): &mut (), (rows, names): (Rows, PageNames)| Ok((names.printer(plan).prepare(rows), names));
    let write = |(rows, names): (_, PageNames)| match rows {
        Prepared::Encoded(rows) => sink.write(rows?),
        too_long => names.printer(plan).write(too_long, &mut sink),
    };
    pipeline(|| (), |()| next_page(&mut task.input), prepare, write)?;
    sink.finish()
}

#[derive(Default)]
struct PageNames {
    ids: Names,
    names: Names,
}

impl PageNames {
    fn printer<'a>(&'a self, plan: &'a Plan) -> Printer<'a> {
        Printer::new(plan, &self.ids, &self.names)
    }
}

fn next_page(input: &mut Reader) -> Result<Option<(Rows, PageNames)>> {
    let Some(path) = input.seek(Section::Page)? else { return Ok(None) };
    let (rows, mut all) = (input.expect(Section::Page)?, PageNames::default());
    let replies = format!("{}r", path.trim_end_matches('p'));
    while let Some((ids, names)) = input.take_under(Section::Page, &replies)? {
        all.ids.append(&ids);
        all.names.append(&names);
    }
    Ok(Some((rows, all)))
}
