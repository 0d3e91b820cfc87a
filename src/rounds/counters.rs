//! Counters: how tasks tell the coordinator, and the user, what they saw.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Mutex;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::base::fixed_point::{from_limbs, to_limbs};
use crate::base::parallel::lock;

/// The counter group.
pub const GROUP: &str = "hoprank";
const LINE_PREFIX: &str = "reporter:counter:hoprank,";
/// Where the last round's counters are, in the run's folder.
pub const FILE: &str = "counters";

/// Hadoop allows 120 counters a round, so a series of them stays below this length.
pub const MAX_SERIES: usize = 32;

/// A counter, or a series of them, by its name. Jobs define their own. Names are part of the checkpoint format, but
/// those that start with [`ROUND_PREFIX`] only steer one round, and are not kept.
#[derive(Clone, Copy)]
pub struct Counter(pub &'static str);
const ROUND_PREFIX: &str = "Round";

pub const EDGES_READ: Counter = Counter("EdgesRead");
pub const LINES_SKIPPED: Counter = Counter("LinesSkipped");
pub const COMMENTS: Counter = Counter("Comments");
pub const FILTERED_ROWS: Counter = Counter("FilteredRows");
pub const REMOVED_NODES: Counter = Counter("RemovedNodes");
pub const NAMED_NODES: Counter = Counter("NamedNodes");
/// Series, by side file: its rows, and those whose ID is in the graph. Of a pair, that is the second ID.
pub const SIDE_ROWS_READ: Counter = Counter("SideRowsRead");
pub const SIDE_ROWS_MATCHED: Counter = Counter("SideRowsMatched");
pub const SELF_LOOPS: Counter = Counter("SelfLoops");
/// Entries read from files that declare how many they hold.
pub const DECLARED_ENTRIES: Counter = Counter("MatrixEntries");
pub const DISTINCT_EDGES: Counter = Counter("DistinctEdges");
pub const EDGES: Counter = Counter("Edges");
pub const NODES: Counter = Counter("Nodes");
pub const ROWS: Counter = Counter("Rows");
/// CSV cells that got a leading `'`.
pub const GUARDED_CELLS: Counter = Counter("GuardedCells");
/// Series: nodes by the bit length of their degree.
pub const DEGREES: Counter = Counter("Degrees");
/// Series: links by block, or by run of blocks if there are many.
pub const BLOCK_LINKS: Counter = Counter("BlockLinks");
/// Series: a one-block run's time by [`Phase`].
pub const MICROS: Counter = Counter("Micros");
/// Series: by the mappers, then by the reducers.
pub const RECORDS_READ: Counter = Counter("RoundRecordsRead");
pub const RECORDS_WRITTEN: Counter = Counter("RoundRecordsWritten");
pub const BYTES_WRITTEN: Counter = Counter("RoundBytesWritten");
/// A superstep has found rows, so its output is kept for the result.
pub const FINDS: Counter = Counter("RoundFinds");
pub const FAULTS: Counter = Counter("RoundFaults");
/// Blocks that turned out too large, and the same as a series by the memory that they need.
pub const OVERFLOWS: Counter = Counter("RoundOverflows");
pub const OVERFLOW_SIZES: Counter = Counter("RoundOverflowSizes");
/// Series: the bytes of the nodes' names, by the bit length of each one's length.
pub const NAME_BYTES: Counter = Counter("NameBytes");

/// The counters of this process, which runs one task. [`Counter::add`] and [`Phase::time`] use them.
pub static TASK: Counters = Counters::new();

/// The totals of one task or library call, shared by its threads.
pub struct Counters(Mutex<Totals>);

impl Counters {
    pub const fn new() -> Counters {
        Counters(Mutex::new(Totals(BTreeMap::new())))
    }

    pub fn add(&self, counter: Counter, amount: usize) {
        lock(&self.0).add(counter.0.into(), amount as i64);
    }

    pub fn add_at(&self, series: Counter, index: usize, amount: usize) {
        lock(&self.0).add(format!("{}.{index}", series.0), amount as i64);
    }

    /// Runs `work`, and adds its time to `phase`.
    pub fn time<T>(&self, phase: Phase, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add_at(MICROS, phase as usize, start.elapsed().as_micros() as usize);
        result
    }

    pub fn get_totals(&self) -> Totals {
        lock(&self.0).clone()
    }
}

impl Counter {
    pub fn add(self, amount: usize) {
        TASK.add(self, amount);
    }

    pub fn add_at(self, index: usize, amount: usize) {
        TASK.add_at(self, index, amount);
    }

    /// Adds a float to a sum that comes out the same in whatever order the tasks finish.
    pub fn add_float(self, index: usize, value: f64) {
        for (limb, amount) in to_limbs(value) {
            lock(&TASK.0).add(format!("{}.{index}.{limb}", self.0), amount);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Phase {
    Read,
    Build,
    Solve,
    Write,
}

impl Phase {
    pub const ALL: [Phase; 4] = [Phase::Read, Phase::Build, Phase::Solve, Phase::Write];

    pub fn time<T>(self, work: impl FnOnce() -> T) -> T {
        TASK.time(self, work)
    }
}

/// Where a block counts in a series. If there are many, runs of them share a place.
pub fn series_place(block: u32, blocks: u32) -> usize {
    block as usize * MAX_SERIES.min(blocks as usize) / blocks as usize
}

/// What this process has counted.
pub fn so_far() -> Totals {
    TASK.get_totals()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals(BTreeMap<String, i64>);

impl Totals {
    pub fn add(&mut self, name: String, amount: i64) {
        if amount != 0 {
            *self.0.entry(name).or_default() += amount;
        }
    }

    /// Adds those of a round's counters that outlast it.
    pub fn absorb(&mut self, round: &Totals) {
        for (name, &amount) in round.0.iter().filter(|(name, _)| !name.starts_with(ROUND_PREFIX)) {
            self.add(name.clone(), amount);
        }
    }

    fn named(&self, name: &str) -> i64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub fn get(&self, counter: Counter) -> u64 {
        self.named(counter.0) as u64
    }

    pub fn at(&self, series: Counter, index: usize) -> u64 {
        self.named(&format!("{}.{index}", series.0)) as u64
    }

    pub fn float(&self, series: Counter, index: usize) -> f64 {
        from_limbs(|limb| self.named(&format!("{}.{index}.{limb}", series.0)))
    }

    /// Writes the totals as Hadoop reads them, in one piece, since other tasks may append to the same file.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let lines: Vec<String> =
            self.0.iter().map(|(name, amount)| format!("{LINE_PREFIX}{name},{amount}\n")).collect();
        out.write_all(lines.concat().as_bytes())
    }

    /// Sums the lines that [`Totals::write`] wrote.
    pub fn parse(lines: &str) -> Totals {
        let mut totals = Totals::default();
        for (name, amount) in lines.lines().filter_map(|line| line.strip_prefix(LINE_PREFIX)?.split_once(',')) {
            totals.add(name.into(), amount.parse().unwrap_or(0));
        }
        totals
    }
}
