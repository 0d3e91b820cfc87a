//! Reads a run's Parquet files on all threads.
//!
//! A row group is decoded in order, so several are open at once and take turns to give a batch. How many depends on the
//! memory and not on the threads, so the order of the batches is the same on any machine.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use anyhow::{Context, Result};

use super::Table;
use super::examine::BoundTable;
use super::row_group::RowGroup;
use crate::base::parallel::pipeline;
use crate::formats::{Batch, Input, ReadOptions, Role, Tally};

const MOST_OPEN: usize = 8;

/// A row group that has rows left.
struct Open<'a> {
    input: &'a Input,
    group: RowGroup,
}

/// An open row group's place in the queue. The thread that has the group returns it there, unless it is used up.
struct Turn<'a> {
    returned: Receiver<Open<'a>>,
    held_bytes: usize,
}

struct CurrentFile<'a> {
    input: &'a Input,
    bound: BoundTable,
    next_group: usize,
}

struct Feed<'a, Files> {
    files: Files,
    options: &'a ReadOptions,
    current: Option<CurrentFile<'a>>,
    turns: VecDeque<Turn<'a>>,
    /// The rows of the row groups that `--where` has ruled out.
    ruled_out: usize,
}

impl<'a, Files: Iterator<Item = Result<(&'a Input, File)>>> Feed<'a, Files> {
    fn next(&mut self) -> Result<Option<(Open<'a>, SyncSender<Open<'a>>)>> {
        loop {
            let (open, held_bytes) = match self.open_another()? {
                Some(opened) => opened,
                None => {
                    let Some(Turn { returned, held_bytes }) = self.turns.pop_front() else { return Ok(None) };
                    let Ok(open) = returned.recv() else { continue };
                    (open, held_bytes)
                }
            };
            let (give_back, returned) = sync_channel(1);
            self.turns.push_back(Turn { returned, held_bytes });
            return Ok(Some((open, give_back)));
        }
    }

    /// The next row group with what it may hold, if there is one and there is room for it.
    fn open_another(&mut self) -> Result<Option<(Open<'a>, usize)>> {
        while self.turns.len() < MOST_OPEN {
            let Some(CurrentFile { input, bound, next_group }) =
                self.current.as_mut().filter(|it| it.next_group < it.bound.table.footer.num_row_groups())
            else {
                let Some((input, file)) = self.files.next().transpose()? else { return Ok(None) };
                let bound = Table::open(file, self.options)
                    .and_then(|it| BoundTable::new(it, input, !self.options.caller_mirrors));
                self.current = Some(CurrentFile { input, bound: bound.context(input.name.clone())?, next_group: 0 });
                continue;
            };
            let index = *next_group;
            let (rows, held_bytes) =
                (bound.table.footer.row_group(index).num_rows() as usize, bound.estimate_held_bytes(index));
            let held_already: usize = self.turns.iter().map(|turn| turn.held_bytes).sum();
            if held_already > 0 && held_already + held_bytes > 2 * self.options.max_unit_bytes {
                break;
            }
            *next_group += 1;
            if rows == 0 || bound.rules_out(index) {
                self.ruled_out += if input.role == Role::Graph { rows } else { 0 };
                continue;
            }
            let one_in = if input.role == Role::Graph { self.options.one_in as usize } else { 1 };
            let group = RowGroup::open(bound, index, one_in).context(input.name.clone())?;
            return Ok(Some((Open { input, group }, held_bytes)));
        }
        Ok(None)
    }
}

/// See [`crate::formats::read`].
pub fn read<'a, S: Send, R: Send>(
    files: impl Iterator<Item = Result<(&'a Input, File)>> + Send,
    options: &'a ReadOptions,
    init: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &mut Batch) -> Result<R> + Sync,
    mut sink: impl FnMut(R) -> Result<()> + Send,
) -> Result<(Vec<S>, Tally)> {
    let mut feed = Feed { files, options, current: None, turns: VecDeque::new(), ruled_out: 0 };
    let decode = |(state, batch): &mut (S, Batch), (mut open, give_back): (Open<'a>, SyncSender<Open<'a>>)| {
        let (input, counted) = (open.input, open.group.fill(batch));
        let counted = counted.with_context(|| input.name.clone())?;
        if !open.group.rows.is_empty() {
            // After an error elsewhere, nobody waits for it.
            let _ = give_back.send(open);
        }
        drop(give_back);
        Ok((batch.finish((input.role, input.table), counted), work(state, batch)?))
    };
    let mut total = Tally::default();
    let deliver = |(counted, result)| {
        total += counted;
        sink(result)
    };
    let states = pipeline(|| (init(), Batch::default()), |_| feed.next(), decode, deliver)?;
    total.filtered += feed.ruled_out;
    Ok((states.into_iter().map(|(state, _)| state).collect(), total))
}
