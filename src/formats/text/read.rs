//! Drives the parser over a run's files, a Hadoop split, or a bare mapper's standard input.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::chunks::line_at;
use super::excerpts::Excerpts;
use super::head::Head;
use super::parse::Parser;
use super::sniff::{self, Detected};
use super::{Chunks, Fault};
use crate::base::parallel::pipeline;
use crate::formats::bind::TableContext;
use crate::formats::lines::STDIN;
use crate::formats::open::{check_archive, unreadable};
use crate::formats::{
    Batch, Format, Input, InputOptions, Partitions, Piped, ReadOptions, Role, Stream, TableSpec, Tally, decode,
};

/// A stream with the rules for reading it.
pub struct Source<'a> {
    name: String,
    origin: (Role, u32),
    parser: Parser<'a>,
    is_compressed: bool,
    /// Lines to pass over, and whether the stream starts where the file does.
    skip: usize,
    at_start: bool,
    sampling: Sampling,
}

/// How a sample of one part in so many is taken.
#[derive(Clone, Copy, PartialEq)]
enum Sampling {
    All,
    /// The stream is the sample.
    Excerpts(u32),
    /// Chunks of the stream are passed over.
    Chunks(u32),
}

type Opened<'a> = Result<(Source<'a>, Stream<'a>)>;

/// Opens a whole file: its `stored` bytes, or else its path.
pub fn open<'a>(options: &ReadOptions, input: &'a Input, stored: Option<Stream<'a>>) -> Opened<'a> {
    let is_seekable = stored.is_none() && input.role == Role::Graph && input.is_splittable();
    let stored = stored.map_or_else(|| File::open(&input.path).map(|file| Box::new(file) as Stream), Ok);
    let decoded = stored.and_then(|stored| decode(stored, options.max_unit_bytes));
    let (text, packing) = decoded.map_err(|error| unreadable(&input.name, error))?;
    if is_seekable
        && packing.is_plain()
        && let Some(excerpts) = Excerpts::of(File::open(&input.path)?, options.one_in)?
    {
        let source = Source { skip: 0, sampling: Sampling::Excerpts(options.one_in), ..source(options, input) };
        return Ok((source, Box::new(excerpts)));
    }
    from_start(options, input, text, packing.is_compressed())
}

fn source<'a>(options: &ReadOptions, input: &'a Input) -> Source<'a> {
    let mut parser =
        Parser::new(input.text_layout(), &input.layout().binding, &input.partitions, !options.caller_mirrors);
    let is_sampled = options.one_in > 1 && input.role == Role::Graph;
    parser.converter.binding.skips_bad_rows |= is_sampled;
    let sampling = if is_sampled { Sampling::Chunks(options.one_in) } else { Sampling::All };
    Source { sampling, origin: (input.role, input.table), ..Source::new(&input.name, parser) }
}

impl<'a> Source<'a> {
    fn new(name: &str, parser: Parser<'a>) -> Self {
        let (skip, origin) = (parser.layout.preamble.lines(), Default::default());
        Source {
            name: name.into(),
            origin,
            parser,
            is_compressed: false,
            skip,
            at_start: true,
            sampling: Sampling::All,
        }
    }
}

/// Checks that a file which took a sibling's layout unseen fits it, and returns how many lines precede its data.
fn check_unseen(head: &Head, input: &Input, spec: &TableSpec) -> Result<usize> {
    let (expected, binding) = (input.text_layout(), &input.layout().binding);
    // The sibling's binding holds. A partition that failed a condition was never listed.
    let conditions = binding.conditions.iter().map(|it| it.1.clone()).collect();
    let partitions = &input
        .partitions
        .0
        .iter()
        .map(|(name, value)| (name.clone(), [value].into_iter().collect()))
        .collect::<Vec<_>>();
    let context = TableContext { spec: &TableSpec { conditions, ..spec.clone() }, partitions, graph: None };
    let Some(Detected { layout, binding: own, .. }) = sniff::detect_like(head, input, context)? else {
        return Ok(0);
    };
    let is_alike = (layout.header.is_none() || layout.header == expected.header) && layout.matrix == expected.matrix;
    ensure!(
        is_alike && own.is_symmetric == binding.is_symmetric,
        "it is {}, but the first files of its table are {}",
        layout.describe(&own),
        input.describe()
    );
    Ok(layout.preamble.lines())
}

/// A file's `text` from its first line on.
fn from_start<'a>(options: &ReadOptions, input: &'a Input, mut text: Stream<'a>, is_compressed: bool) -> Opened<'a> {
    let mut source = Source { is_compressed, ..source(options, input) };
    if input.unseen {
        let (head, rest) = Head::read(text, 0).map_err(|error| unreadable(&input.name, error))?;
        source.skip = check_unseen(&head, input, &options.graph).with_context(|| input.name.clone())?;
        text = head.followed_by(rest);
    }
    Ok((source, input.text_layout().records(text).map_err(|error| unreadable(&input.name, error))?))
}

/// The lines on standard input, which are those of `input` after the byte at `start`.
pub fn open_split<'a>(options: &ReadOptions, input: &'a Input, start: u64) -> Opened<'a> {
    if start == 0 {
        return from_start(options, input, Box::new(io::stdin()), false);
    }
    // A split holds the lines that start after its first byte.
    let skip = if input.unseen { 0 } else { input.text_layout().preamble.lines_after(start) };
    let name = format!("{} (from byte {start})", input.name);
    Ok((Source { name, skip, at_start: false, ..source(options, input) }, Box::new(io::stdin())))
}

/// Parses a bare mapper's input, deciding its layout from its own head. Rows that could be either format are `usual`.
pub fn read_piped<R: Send>(
    Piped { stream, split_start }: Piped,
    options: &InputOptions,
    usual: Option<Format>,
    work: impl Fn(&mut Batch) -> Result<R> + Sync,
    sink: impl FnMut(R) -> Result<()> + Send,
) -> Result<Tally> {
    let mut spec = TableSpec { options: options.clone(), default_format: usual, ..TableSpec::default() };
    if let Some(start) = split_start {
        let by_name = options.columns.iter().flatten().any(|column| column.parse::<usize>().is_err());
        ensure!(!by_name, "only the first split of a file sees its header, so give --columns by number");
        if start > 0 {
            (spec.options.header, spec.options.no_header, spec.options.skip_lines) = (false, true, 0);
        }
    }
    let (text, packing) = decode(stream, usize::MAX).map_err(|error| unreadable(STDIN, error))?;
    let (head, mut rest) = Head::read(text, spec.options.skip_lines).map_err(|error| unreadable(STDIN, error))?;
    // On Hadoop, the other lines to skip would be in the next split, whose mapper would take them for links.
    let (asked, found) = (spec.options.skip_lines, head.skipped);
    ensure!(
        found == 0 || found == asked,
        "--skip-lines {asked} passes the end of this mapper's input, at line {found}; on Hadoop, use `hoprank`"
    );
    let sniffed = sniff::detect(&head, TableContext { spec: &spec, partitions: &[], graph: None });
    if sniffed.is_err() && packing.is_compressed() {
        check_archive(STDIN, &mut rest)?;
    }
    let Some(Detected { layout, binding, .. }) = &sniffed.context(STDIN)? else { return Ok(Tally::default()) };
    let is_bound_by_header = layout.header.is_some() && !binding.has_leading_ids() && options.columns.is_none();
    let rests_on_head = is_bound_by_header || binding.is_symmetric || layout.matrix.is_some() || layout.multiline;
    ensure!(
        !(split_start.is_some() && rests_on_head),
        "the other splits of this file cannot know that it is {}; give --columns by number, or use `hoprank`",
        layout.describe(binding)
    );
    let parser = Parser::new(layout, binding, &Partitions::default(), true);
    let source = Source { is_compressed: packing.is_compressed(), ..Source::new(STDIN, parser) };
    let stream = layout.records(head.followed_by(rest))?;
    let sources = &mut std::iter::once(Ok((source, stream)));
    Ok(read(sources, &ReadOptions::default(), || (), |(), batch| work(batch), sink)?.1)
}

/// A chunk of a source, lying in its thread's buffer from `start` on.
struct Task<'a> {
    source: Arc<Source<'a>>,
    first: bool,
    start: usize,
    skipped: u64,
    /// Some of the nodes that the file declares. A task that has them has no text.
    declared: Range<u32>,
}

/// The state of reading several streams one after another.
struct Feed<'a, I> {
    sources: I,
    max_line: usize,
    current: Option<Current<'a>>,
    chunks: u32,
    unparsed_bytes: usize,
}

struct Current<'a> {
    source: Arc<Source<'a>>,
    chunks: Chunks<Stream<'a>>,
    lines_to_skip: usize,
    declared: Range<u32>,
    /// Why the stream could not be read on.
    failure: Option<anyhow::Error>,
}

impl<'a, I: Iterator<Item = Opened<'a>>> Feed<'a, I> {
    /// A stream that fails ends the feed, so that a bad line above the failure can be weighed against it.
    fn next(&mut self, chunk: &mut Vec<u8>) -> Result<Option<Task<'a>>> {
        let mut first = false;
        loop {
            if let Some(current) = &mut self.current {
                if !current.declared.is_empty() {
                    let declared = current.declared.start..current.declared.end.min(current.declared.start + (1 << 16));
                    current.declared.start = declared.end;
                    chunk.clear();
                    return Ok(Some(Task { source: current.source.clone(), first, start: 0, skipped: 0, declared }));
                }
                if current.fill(chunk) {
                    let (mut start, mut skipped) = (0, 0);
                    while current.lines_to_skip > 0 && start < chunk.len() {
                        start = line_at(chunk, start).1;
                        current.lines_to_skip -= 1;
                        skipped += 1;
                    }
                    self.chunks = self.chunks.wrapping_add(1);
                    match current.source.sampling {
                        Sampling::Excerpts(one_in) => self.unparsed_bytes += chunk.len() * (one_in as usize - 1),
                        Sampling::Chunks(one_in) if self.chunks % one_in != 1 => {
                            self.unparsed_bytes += chunk.len();
                            continue;
                        }
                        _ => {}
                    }
                    return Ok(Some(Task { source: current.source.clone(), first, start, skipped, declared: 0..0 }));
                }
                if current.failure.is_some() {
                    return Ok(None);
                }
            }
            let Some((source, stream)) = self.sources.next().transpose()? else { return Ok(None) };
            let (chunks, lines_to_skip) = (Chunks::of_text(stream, self.max_line), source.skip);
            let declared =
                source.parser.layout.matrix.filter(|_| source.at_start).map_or(0..0, |matrix| 1..matrix.nodes + 1);
            self.current = Some(Current { source: Arc::new(source), chunks, lines_to_skip, declared, failure: None });
            first = true;
        }
    }
}

impl Current<'_> {
    fn fill(&mut self, chunk: &mut Vec<u8>) -> bool {
        self.failure.is_none()
            && self.chunks.fill(chunk).unwrap_or_else(|error| {
                self.failure = Some(error);
                false
            })
    }

    /// Reports what stopped the stream, unless a bad line came first. Damage to an archive explains both, so it wins.
    fn finish(mut self, met_bad_line: bool) -> Result<()> {
        let Source { name, is_compressed, .. } = &*self.source;
        let is_damaged = *is_compressed && self.failure.as_ref().is_some_and(anyhow::Error::is::<io::Error>);
        if *is_compressed && !is_damaged && (met_bad_line || self.failure.is_some()) {
            check_archive(name, self.chunks.rest())?;
        }
        match self.failure {
            Some(failure) if is_damaged || !met_bad_line => Err(unreadable(name, failure)),
            _ => Ok(()),
        }
    }
}

/// A thread's buffers, and the caller's state for it.
struct Worker<S> {
    chunk: Vec<u8>,
    batch: Batch,
    state: S,
    total: Tally,
}

/// See [`crate::formats::read`].
pub fn read<'a, S: Send, R: Send>(
    sources: &mut (dyn Iterator<Item = Opened<'a>> + Send),
    options: &ReadOptions,
    init: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &mut Batch) -> Result<R> + Sync,
    mut sink: impl FnMut(R) -> Result<()> + Send,
) -> Result<(Vec<S>, Tally)> {
    let max_line = options.max_unit_bytes;
    let mut feed = Feed { sources, max_line, current: None, chunks: 0, unparsed_bytes: 0 };
    let parse = |Worker { chunk, batch, state, total }: &mut Worker<S>, task: Task<'a>| {
        let parsed = task.source.parser.parse(&chunk[task.start..], batch);
        batch.nodes.extend(task.declared.clone());
        let worked = match parsed {
            Ok(stats) => {
                *total += batch.finish(task.source.origin, stats);
                Ok((stats.lines, work(state, batch)?))
            }
            // A sample cannot number its lines, so it leaves them to the reading that follows.
            Err(_) if task.source.sampling != Sampling::All => {
                batch.finish(task.source.origin, Tally::default());
                Ok((0, work(state, batch)?))
            }
            Err(fault) => Err(fault),
        };
        Ok((task, worked))
    };
    let (mut lines, mut met_bad_line) = (0, false);
    let deliver = |(task, worked): (Task, Result<(u64, R), Fault>)| {
        lines = task.skipped + if task.first { 0 } else { lines };
        met_bad_line |= worked.is_err();
        let (line_count, result) = worked.map_err(|fault| fault.at(&task.source.name, lines))?;
        lines += line_count;
        sink(result)
    };
    let worker = || Worker { chunk: Vec::new(), batch: Batch::default(), state: init(), total: Tally::default() };
    let states = pipeline(worker, |worker| feed.next(&mut worker.chunk), parse, deliver);
    if let Some(current) = feed.current {
        current.finish(met_bad_line)?;
    }
    let (workers, mut total) = (states?, Tally { unparsed_bytes: feed.unparsed_bytes, ..Tally::default() });
    workers.iter().for_each(|worker| total += worker.total);
    Ok((workers.into_iter().map(|worker| worker.state).collect(), total))
}
