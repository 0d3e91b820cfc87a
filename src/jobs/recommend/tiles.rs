//! The search in blocks: each block holds its users' lists and their best so far, and meets one tile after another.
//!
//! Memory: one block and one tile, whatever the degrees. Where the best of all users would not fit, as under
//! `--top all`, each tile's finds are written out instead, and one more round merges them page by page.

use anyhow::Result;

use super::blocks::Carried;
use super::searcher::{Received, Searcher};
use super::{Recommend, SPILLS, evaluate};
use crate::kernels::recommend::{
    Hop, Nearest, Options, Page, Run, Score, Suggestions, Tile, most_rows, pages, popular,
};
use crate::require;
use crate::rounds::counters::TASK;
use crate::rounds::plan::Plan;
use crate::rounds::records::{Section, Writer};
use crate::rounds::task::Task;
use crate::rounds::{lookup, process};

crate::packed!(Suggestions { users, candidates, mutual_counts, mutual_friends, sums });

/// One score's way through a block's tiles.
struct Search<'a> {
    /// The score's place among the job's.
    index: usize,
    hop: Hop,
    options: Options,
    pages: Vec<&'a [u32]>,
    /// By page.
    best: Vec<Suggestions>,
    /// The best would not fit, so each tile's finds are written out.
    spills: bool,
}

impl<'a> Search<'a> {
    /// The search that a round with this `hop` makes for a score, if any. The first also has the first half of the walk.
    fn new(
        job: &Recommend,
        plan: &Plan,
        searcher: &'a Searcher,
        hop: Hop,
        (index, options): (usize, Options),
    ) -> Option<Self> {
        let (hop, options) = match (hop, options.score) {
            (Hop::Walk, Score::Walk { .. }) => (hop, options),
            (Hop::Walk, _) => return None,
            (_, Score::Walk { via }) => (Hop::Near, Options::of_nearest(via)),
            _ => (hop, options),
        };
        let (nothing, users) = (Received::default(), &searcher.users);
        let whole = searcher.tile(hop, &nothing, 0..plan.state.offsets[plan.blocks() as usize]);
        let rows: usize = users.iter().map(|&user| most_rows(&whole, user, &options).min(whole.candidates.len())).sum();
        let spills = hop != Hop::Near && rows > job.carried_rows() * searcher.friends.count() as usize;
        let pages = pages(&whole, users, &options, plan.page_cells() / if hop == Hop::Near { 2 } else { 1 }).collect();
        Some(Search { index, hop, options, pages, best: Vec::new(), spills })
    }
}

/// Reducer: a block's stored graph and its tiles to `Rows` of global numbers, or to each tile's finds as `Outgoing`. The
/// first half of the walk leaves `Own`.
pub fn score(job: &Recommend, hop: Hop, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let carried = Carried::of(plan)?;
    let tiles = carried.tiles();
    while let Some(block) = input.next_block()? {
        let (searcher, mut received) = (Searcher::read(job, plan, &carried, hop, block, input)?, Received::default());
        let begin = |search| Search::new(job, plan, &searcher, hop, search);
        let mut searches: Vec<Search> =
            job.searches(plan.output.has_all_columns()).into_iter().enumerate().filter_map(begin).collect();
        searches.iter_mut().for_each(|search| search.spills &= tiles.len() > 1);
        SPILLS.add(searches.iter().filter(|search| search.spills).count());

        // With no list at all, one empty tile still lets the users be filled.
        let mut is_last = searcher.users.is_empty();
        while !is_last {
            let number = input.peek(Section::Incoming)?.map_or(Ok(0), |path| path[..4].parse::<usize>())?;
            let (blocks, count) = (plan.blocks(), tiles.len());
            process::status(format_args!("block {} of {blocks}, part {} of {count}", block + 1, number + 1));
            searcher.receive(input, &format!("{number:04}"), tiles[number].len(), &mut received)?;
            is_last = input.peek(Section::Incoming)?.is_none();
            for search in &mut searches {
                let tile = &searcher.tile(search.hop, &received, tiles[number].clone());
                let meeting = Meeting { job, plan, searcher: &searcher, block, tile, number, is_last };
                meeting.run(search, out)?;
            }
        }
    }
    Ok(())
}

/// A block and one of its tiles.
struct Meeting<'a> {
    job: &'a Recommend,
    plan: &'a Plan,
    searcher: &'a Searcher,
    block: u32,
    tile: &'a Tile<'a>,
    number: usize,
    is_last: bool,
}

impl Meeting<'_> {
    fn run(&self, search: &mut Search, out: &mut Writer) -> Result<()> {
        let run = Run { tile: self.tile, options: search.options, spare_bytes: self.plan.spare_bytes() };
        let earlier = std::mem::take(&mut search.best).into_iter().chain(std::iter::repeat_with(Suggestions::default));
        let pages = search.pages.iter().zip(earlier).map(|(&users, best)| Page { users, best });
        if search.spills || self.is_last {
            return run.recommend(pages, |found| self.encode(search, found), |draft| out.append(draft?));
        }
        let keep = |found| {
            search.best.push(found);
            Ok(())
        };
        run.recommend(pages, |found| found, keep)
    }

    fn encode(&self, search: &Search, mut found: Suggestions) -> Result<Writer> {
        let Meeting { job, plan, searcher, block, number, .. } = *self;
        if self.is_last && search.options.fill_popular {
            found = popular::fill(found, &searcher.popular, self.tile, &search.options);
        }
        let (mut draft, page) = (Writer::draft(plan), format!("{:08x}", found.users[0]));
        match job.trial {
            _ if found.candidates.items.is_empty() => {}
            _ if search.hop == Hop::Near => draft.send(block, Section::Own, page, &Nearest::in_id_order(found))?,
            Some(_) => evaluate::count_hits(&TASK, search.index, &found, &searcher.sought, searcher.first_user),
            None if search.spills => draft.send(block, Section::Outgoing, format_args!("{number:04}{page}"), &found)?,
            None => lookup::store_rows(&mut draft, block, found.users[0], job.rows(plan, found))?,
        }
        Ok(draft)
    }
}

/// Mapper: passes on the rows, and keys each tile's finds by their page first.
pub fn regroup(Task { input, out, .. }: &mut Task) -> Result<()> {
    while let Some(block) = input.next_block()? {
        while let Some(path) = input.peek(Section::Outgoing)? {
            let (tile, page) = path.split_at(4);
            out.send(
                block,
                Section::Outgoing,
                format_args!("{page}{tile}"),
                &input.expect::<Suggestions>(Section::Outgoing)?,
            )?;
        }
        input.forward(Section::Rows, "", out)?;
    }
    Ok(())
}

/// Reducer: the finds of each page, tile after tile, to its `Rows`. Memory: one page, which may be one user's rows.
pub fn merge(job: &Recommend, Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    while let Some(block) = input.next_block()? {
        while let Some(path) = input.peek(Section::Outgoing)? {
            let (page, mut best) = (&path[..8], Suggestions::default());
            while let Some(found) = input.take_under(Section::Outgoing, page)? {
                best = best.merged_with(found, job.rules.top);
                // Both sides of a merge, and its result.
                let row_bytes = 3.0 * job.row_bytes();
                let most = Plan::memory_for(
                    row_bytes * job.rules.top.min(plan.state.offsets[plan.blocks() as usize] as usize) as f64,
                );
                let fits = row_bytes * best.candidates.items.len() as f64 <= plan.usable_memory();
                require!(fits, OutOfMemory, "one user has too many suggestions; lower --top, or pass --memory {most}");
            }
            lookup::store_rows(out, block, best.users[0], job.rows(plan, best))?;
        }
        input.forward(Section::Rows, "", out)?;
    }
    Ok(())
}
