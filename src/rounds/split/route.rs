//! The mapper of a split: input text to strips of links, each for its sources' block.
//!
//! Lone nodes and the rows of side files go to their own blocks as `Batch` messages. So does everything, if there is
//! only one block. Memory: links wait in lanes, one for each pair of blocks, up to a fifth of the task's memory.
//!
//! Lanes are filled in the order of the input, so a retried task sends the same messages. Any thread may encode a full
//! one, since the shuffle orders what it is given.

use std::sync::Mutex;

use anyhow::Result;
use foldhash::HashMap;

use super::strip::{self, Lane, REMOVED};
use crate::base::parallel::{lock, pipeline};
use crate::formats::{Batch, Role};
use crate::graph::ids::{Names, TEXT, Token};
use crate::rounds::plan::Plan;
use crate::rounds::records::{Section, Writer};
use crate::rounds::task::Task;

/// A fuller lane would pack a little tighter, but no longer sort within the cache.
const MAX_LANE_BYTES: usize = 4 << 20;
/// What a lane takes before it has any link.
const EMPTY_LANE_BYTES: usize = 400;
const BATCH_BYTES: usize = 48 << 10;

pub fn route(Task { plan, out, files, .. }: &mut Task) -> Result<()> {
    let (full, out) = (Mutex::new(Vec::new()), Mutex::new(out));
    let encode = |(lane, links)| {
        let mut draft = Writer::draft(plan);
        strip::send(lane, links, !plan.needs.both_ends, &mut draft)?;
        lock(&out).append(draft)
    };
    let next_full = || lock(&full).pop();
    let block_of = plan.partition().router();
    let address = |(): &mut (), batch: &mut Batch| {
        std::iter::from_fn(next_full).try_for_each(encode)?;
        let homes = |tokens: &[Token]| tokens.iter().map(|&token| block_of(token, &batch.texts) as u16).collect();
        Ok(Addressed { ends: homes(batch.pairs.as_flattened()), nodes: homes(&batch.nodes), batch: batch.clone() })
    };
    let mut router =
        Router { plan, lanes: Lanes::default(), lane_bytes: 0, full: &full, rows: HashMap::default(), out: &out };
    if plan.blocks() == 1 {
        lock(&out).send_unnumbered(0, Section::Hello, "", &())?;
    }
    files.read(|| (), address, |addressed| router.add(&addressed))?;
    router.release_lanes();
    router.send_rows()?;
    pipeline(|| (), |()| Ok(next_full()), |(), lane| encode(lane), Ok).map(drop)
}

/// A batch with the block of each end of each pair, and of each node.
struct Addressed {
    batch: Batch,
    ends: Vec<u16>,
    nodes: Vec<u16>,
}

/// The lanes that have been used, of which there could be 10^8.
struct Lanes {
    open: Vec<(Lane, Batch)>,
    places: HashMap<Lane, u32>,
    /// A guess at each lane's place, by a few bits of it. With few blocks it is always right.
    guesses: Box<[u32; 2048]>,
}

impl Default for Lanes {
    fn default() -> Self {
        Lanes { open: Vec::new(), places: HashMap::default(), guesses: Box::new([0; _]) }
    }
}

impl Lanes {
    #[inline(always)]
    fn get(&mut self, lane: Lane) -> &mut Batch {
        let guess =
            &mut self.guesses[usize::from((lane.from % 32) << 6 | (lane.to % 32) << 1 | u16::from(lane.is_reversed))];
        if self.open.get(*guess as usize).is_none_or(|(guessed, _)| *guessed != lane) {
            *guess = *self.places.entry(lane).or_insert_with(|| {
                self.open.push((lane, Batch::default()));
                self.open.len() as u32 - 1
            });
        }
        &mut self.open[*guess as usize].1
    }
}

struct Router<'a, 'b> {
    plan: &'a Plan,
    lanes: Lanes,
    lane_bytes: usize,
    /// Lanes that wait for a thread to encode them.
    full: &'a Mutex<Vec<(Lane, Batch)>>,
    /// By block: the rows that go as they are. All are of one table.
    rows: HashMap<u16, Batch>,
    out: &'a Mutex<&'b mut Writer>,
}

impl Router<'_, '_> {
    fn add(&mut self, Addressed { batch, ends, nodes }: &Addressed) -> Result<()> {
        if self.rows.values().next().is_some_and(|waiting| waiting.table != batch.table) {
            self.send_rows()?;
        }
        let (is_graph, homes) = (batch.role == Role::Graph, ends.as_chunks().0);
        if is_graph && self.plan.blocks() > 1 {
            self.add_links(batch, homes);
        } else {
            for (row, (&pair, &[from, to])) in batch.pairs.iter().zip(homes).enumerate() {
                let has_two_homes = from != to && batch.role != Role::Names;
                for home in [from, to].into_iter().take(1 + usize::from(has_two_homes)) {
                    self.add_row(home, batch, |waiting| push_pair(waiting, pair, batch, row))?;
                }
            }
        }
        for (row, (&node, &home)) in batch.nodes.iter().zip(nodes).enumerate() {
            self.add_row(home, batch, |waiting| {
                waiting.nodes.push(copy(node, &batch.texts, &mut waiting.texts));
                waiting.values.extend(batch.values.get(row).filter(|_| !is_graph));
            })?;
        }
        Ok(())
    }

    fn add_links(&mut self, batch: &Batch, homes: &[[u16; 2]]) {
        let (both_ends, is_reversed, lanes_before) =
            (self.plan.needs.both_ends, !self.plan.needs.is_symmetric, self.lanes.open.len());
        let mut released = 0;
        let mut push = |lane: Lane, pair: [Token; 2], row: usize| {
            let waiting = self.lanes.get(lane);
            push_pair(waiting, pair, batch, row);
            if waiting.pairs.len().is_multiple_of(1024) && waiting.bytes() >= MAX_LANE_BYTES - (64 << 10) {
                released += waiting.bytes();
                lock(self.full).push((lane, std::mem::take(waiting)));
            }
        };
        for (row, (&[source, target], &[from, to])) in batch.pairs.iter().zip(homes).enumerate() {
            push(Lane { from, to, is_reversed: false }, [source, target], row);
            if both_ends && (is_reversed || !batch.is_loop([source, target])) {
                push(Lane { from: to, to: from, is_reversed }, [target, source], row);
            }
        }
        // A source on line after line has its text once in the batch, but once a link in the lanes.
        let texts = batch.pairs.as_flattened().iter().take_while(|_| !batch.texts.is_empty());
        let text_bytes: usize =
            texts.filter_map(|token| Some(8 + batch.texts.get(token.checked_sub(TEXT)?).len())).sum();
        let added = (8 * (batch.pairs.len() + batch.values.len()) + text_bytes) << usize::from(both_ends);
        self.lane_bytes =
            self.lane_bytes + added + EMPTY_LANE_BYTES * (self.lanes.open.len() - lanes_before) - released;
        if self.lane_bytes > self.plan.usable_memory() as usize / 5 {
            self.release_lanes();
        }
    }

    fn release_lanes(&mut self) {
        lock(self.full).extend(std::mem::take(&mut self.lanes).open);
        self.lane_bytes = 0;
    }

    fn add_row(&mut self, home: u16, &Batch { role, table, .. }: &Batch, push: impl FnOnce(&mut Batch)) -> Result<()> {
        let waiting = self.rows.entry(home).or_insert_with(|| Batch { role, table, ..Batch::default() });
        push(waiting);
        if waiting.bytes() >= BATCH_BYTES.min(self.plan.memory.0 as usize / 16 / self.plan.blocks() as usize) {
            send_rows(self.plan, home, waiting, &mut lock(self.out))?;
            waiting.clear();
        }
        Ok(())
    }

    fn send_rows(&mut self) -> Result<()> {
        let mut waiting = self.rows.drain().filter(|(_, rows)| rows.bytes() > 0);
        waiting.try_for_each(|(home, rows)| send_rows(self.plan, home, &rows, &mut lock(self.out)))
    }
}

/// Removed nodes also go to every block that may link to them, just before those links.
fn send_rows(plan: &Plan, home: u16, rows: &Batch, out: &mut Writer) -> Result<()> {
    for block in (0..plan.blocks()).take_while(|_| rows.role == Role::Removed && plan.blocks() > 1) {
        out.send_unnumbered(block, Section::Strip, format_args!("{home:04}{REMOVED}"), rows)?;
    }
    out.send_unnumbered(home.into(), Section::Batch, "", rows)
}

/// Copies `pair`, which is the `row` of `from` or its reverse.
#[inline(always)]
fn push_pair(to: &mut Batch, pair: [Token; 2], from: &Batch, row: usize) {
    let pair = pair.map(|token| copy(token, &from.texts, &mut to.texts));
    to.pairs.push(pair);
    to.values.extend(from.values.get(row));
}

#[inline(always)]
fn copy(token: Token, from: &Names, to: &mut Names) -> Token {
    token.checked_sub(TEXT).map_or(token, |index| TEXT | to.push(from.get(index)))
}
