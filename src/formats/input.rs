//! A run's input files as the other layers see them, whatever their format.

use std::fs::File;
use std::io::{self, Read};
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::bind::Binding;
use super::text::sniff;
use super::{Batch, IdType, Partitions, Role, Stream, TableSpec, parquet, spool, text};

/// How to read every file of a run.
#[derive(Clone, Serialize, Deserialize)]
pub struct ReadOptions {
    pub graph: TableSpec,
    pub reverse: bool,
    /// The caller takes every link both ways, so a file that says the same need not.
    pub caller_mirrors: bool,
    /// Above 1, only one part in so many of the graph's files is parsed, and its bad lines are passed over.
    pub one_in: u32,
    /// The most bytes of a line, or of a page of Parquet.
    pub max_unit_bytes: usize,
}

impl Default for ReadOptions {
    fn default() -> Self {
        ReadOptions {
            graph: TableSpec::default(),
            reverse: false,
            caller_mirrors: false,
            one_in: 1,
            max_unit_bytes: 1 << 40,
        }
    }
}

impl ReadOptions {
    /// How many of the largest lines or pages a task's memory holds.
    pub const UNITS_IN_MEMORY: u64 = 8;
}

/// The decision about one file that every reader of it follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub decoder: Decoder,
    pub binding: Binding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "a layout is shared behind an `Arc`")]
pub enum Decoder {
    Text(text::Layout),
    Parquet { id_type: IdType },
}

/// One file of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    /// What the user calls it.
    pub name: String,
    /// Where tasks find it.
    pub path: PathBuf,
    pub role: Role,
    /// See [`Batch::table`].
    pub table: u32,
    /// As it is stored.
    pub bytes: u64,
    /// Which task reads it whole, where an engine deals files out to tasks.
    pub share: Option<u32>,
    /// None only while a plan is being loaded: see [`super::shared_layouts`].
    #[serde(skip)]
    pub(super) layout: Option<Arc<Layout>>,
    /// The layout is a sibling's: the launcher did not look at this file, so whoever reads its start checks the header.
    pub(super) unseen: bool,
    /// Only those that are bound.
    pub(super) partitions: Partitions,
}

impl Input {
    pub(super) fn layout(&self) -> &Layout {
        self.layout.as_ref().expect("a loaded input has its layout")
    }

    fn as_text(&self) -> Option<&text::Layout> {
        if let Decoder::Text(layout) = &self.layout().decoder { Some(layout) } else { None }
    }

    pub(super) fn text_layout(&self) -> &text::Layout {
        self.as_text().expect("the text reader gets only text")
    }

    pub fn id_type(&self) -> IdType {
        if let Decoder::Parquet { id_type } = self.layout().decoder { id_type } else { IdType::Text }
    }

    /// How it is read, for the summary.
    pub fn describe(&self) -> String {
        let binding = &self.layout().binding;
        self.as_text().map_or_else(|| format!("Parquet, {binding}"), |layout| layout.describe(binding))
    }

    pub fn is_read_like(&self, other: &Input) -> bool {
        self.table == other.table && self.layout == other.layout && self.partitions == other.partitions
    }

    /// Whether it can be cut at any line end.
    pub fn is_splittable(&self) -> bool {
        self.as_text().is_some_and(text::Layout::is_splittable)
    }

    /// For splits whose offsets count the three bytes of UTF-8's mark.
    pub fn count_byte_order_mark(&mut self) {
        if let Some(Decoder::Text(layout)) = self.layout.as_mut().map(|it| &mut Arc::make_mut(it).decoder) {
            layout.preamble.count_byte_order_mark();
        }
    }
}

/// What one task reads.
pub enum Share<'a> {
    /// Files that it opens itself.
    Files(&'a [Input]),
    /// Whole files, each with its stored bytes. One is read to its end before the next is asked for.
    Stored(Box<dyn Iterator<Item = Result<(&'a Input, Stream<'a>)>> + Send + 'a>),
    /// The lines on standard input, which are those of one plain file after the byte at `start`.
    Split { input: &'a Input, start: u64 },
}

/// A bare stage's input.
pub struct Piped<'a> {
    pub stream: Stream<'a>,
    /// If it is one split of a file: the byte at which that starts.
    pub split_start: Option<u64>,
}

impl Read for Piped<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer)
    }
}

/// What the graph's files held.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub lines: u64,
    pub links: usize,
    pub self_loops: usize,
    pub skipped: usize,
    pub comments: usize,
    /// Rows that `--where` dropped.
    pub filtered: usize,
    /// Rows of files that declare how many they have.
    pub entries: usize,
    /// How much was parsed, and how much a sample left out: in bytes of text, or in rows of Parquet.
    pub parsed_bytes: usize,
    pub unparsed_bytes: usize,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.lines += other.lines;
        self.links += other.links;
        self.self_loops += other.self_loops;
        self.skipped += other.skipped;
        self.comments += other.comments;
        self.filtered += other.filtered;
        self.entries += other.entries;
        self.parsed_bytes += other.parsed_bytes;
        self.unparsed_bytes += other.unparsed_bytes;
    }
}

/// Refuses a stream that its first bytes show to be of no format that is read.
pub fn refuse_foreign(first: &[u8]) -> Result<()> {
    if first.starts_with(parquet::MAGIC) { Ok(()) } else { sniff::refuse_binary(first) }
}

/// Reads a `share` on all threads. Every batch goes to `work`, with its thread's state, and the results go to `sink` in
/// the order of the input. Returns the states.
pub fn read<S: Send, R: Send>(
    share: Share,
    options: &ReadOptions,
    init: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &mut Batch) -> Result<R> + Sync,
    mut sink: impl FnMut(R) -> Result<()> + Send,
) -> Result<(Vec<S>, Tally)> {
    let work = |state: &mut S, batch: &mut Batch| {
        if options.reverse && batch.role == Role::Graph {
            batch.pairs.iter_mut().for_each(|pair| pair.reverse());
        }
        work(state, batch)
    };
    let files: Box<dyn Iterator<Item = Result<Whole>> + Send> = match share {
        Share::Files(inputs) => Box::new(inputs.iter().map(|input| Ok((input, None)))),
        Share::Stored(files) => Box::new(files.map_ok(|(input, stored)| (input, Some(stored)))),
        Share::Split { input, start } => {
            let split = &mut std::iter::once(text::open_split(options, input, start));
            return text::read(split, options, &init, work, &mut sink);
        }
    };
    // A side file may be of another format than the graph.
    let is_text = |file: &Result<Whole>| !file.as_ref().is_ok_and(|(input, _)| input.as_text().is_none());
    let (mut files, mut states, mut total) = (files.peekable(), Vec::new(), Tally::default());
    while let Some(run_is_text) = files.peek().map(is_text) {
        let run = files.peeking_take_while(|file| is_text(file) == run_is_text);
        let (more_states, tally) = if run_is_text {
            let mut opened = run.map(|file| file.and_then(|(input, stored)| text::open(options, input, stored)));
            text::read(&mut opened, options, &init, work, &mut sink)?
        } else {
            parquet::read(run.map(|file| file.and_then(open_seekable)), options, &init, work, &mut sink)?
        };
        states.extend(more_states);
        total += tally;
    }
    Ok((states, total))
}

/// An input with its stored bytes, unless the task can open it by its path.
type Whole<'a> = (&'a Input, Option<Stream<'a>>);

/// A task's current folder is on a disk that its engine has meant for such copies.
fn open_seekable((input, stored): Whole<'_>) -> Result<(&Input, File)> {
    let file = stored.map_or_else(|| File::open(&input.path), |stream| spool(stream, Path::new(".")));
    Ok((input, file.with_context(|| input.name.clone())?))
}

/// A file that says how many entries it has shows by that when it was cut short.
pub fn check_declared_entries(inputs: &[Input], read: u64) -> Result<()> {
    let declaring = || {
        inputs
            .iter()
            .filter(|input| input.table == 0)
            .filter_map(|input| Some((&input.name, input.as_text()?.matrix?.entries)))
    };
    let declared: u64 = declaring().map(|(_, entries)| entries).sum();
    match declaring().next() {
        Some((name, _)) if declared != read => {
            anyhow::bail!("{name}: the size line declares {declared} entries, but there are {read}")
        }
        _ => Ok(()),
    }
}
