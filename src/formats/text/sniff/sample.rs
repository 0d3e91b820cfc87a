//! The head of a file as lines, and then as a table of cells.

use std::borrow::Cow;
use std::io::Read;

use itertools::Itertools;

use crate::formats::InputOptions;
use crate::formats::bind::{GraphSample, names, parse_number};
use crate::formats::text::chunks::{line_at, without_mark};
use crate::formats::text::fields::{Separator, Splitter};
use crate::formats::text::head::Head;
use crate::formats::text::joiner::LineJoiner;
use crate::formats::text::layout::{Comments, LineKind, is_percent_encoded};
use crate::formats::value::is_missing;
use crate::graph::Names;

const SAMPLE_ROWS: usize = 1000;

const MAX_LINES: usize = 20 * SAMPLE_ROWS;

pub struct Line<'a> {
    /// In the file, from 0.
    pub number: usize,
    pub text: &'a [u8],
    pub kind: LineKind,
}

pub struct Sample<'a> {
    pub lines: Vec<Line<'a>>,
    /// The number of the first line, which follows skipped lines and Excel's `sep=` line.
    pub first: usize,
    pub declared_separator: Option<Separator>,
    /// The file has no more lines.
    pub complete: bool,
    comments: Comments,
}

impl<'a> Sample<'a> {
    /// `text` is the head's, perhaps with its lines joined.
    pub fn of(head: &Head, text: &'a [u8], options: &InputOptions) -> Self {
        let comments = options.comments.clone().map_or(Comments::default(), |markers| Comments::Given(markers.into()));
        let (mut first, mut start, mut declared_separator) = (head.skipped, 0, None);
        if let ([b's', b'e', b'p', b'=', separator], next) = line_at(text, 0) {
            declared_separator = Some(Separator::text(&char::from(*separator).to_string()));
            (first, start) = (first + 1, next);
        }
        let (mut lines, mut rows, mut number) = (Vec::new(), 0, first);
        while start < text.len() && rows < SAMPLE_ROWS {
            let (line, next) = line_at(text, start);
            if next == text.len() && !head.complete && rows > 0 {
                break;
            }
            let line = without_mark(line);
            let kind = match line.trim_ascii() {
                b"" | b"\x1a" => LineKind::Comment,
                _ => comments.classify(line.trim_ascii_start()),
            };
            rows += usize::from(kind == LineKind::Row);
            // Of very many comments or blank lines, only the first and the last before a row can mean anything.
            if kind != LineKind::Row
                && lines.len() > MAX_LINES
                && lines.last().is_some_and(|last: &Line| last.kind == kind)
            {
                lines.pop();
            }
            lines.push(Line { number, text: line, kind });
            (start, number) = (next, number + 1);
        }
        Sample { lines, first, declared_separator, complete: head.complete && start == text.len(), comments }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.kind == LineKind::Row)
    }

    pub fn marked(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.kind == LineKind::Marked)
    }

    /// The lines above the first row.
    pub fn leading(&self) -> &[Line<'a>] {
        &self.lines[..self.lines.iter().position(|line| line.kind == LineKind::Row).unwrap_or(self.lines.len())]
    }
}

/// The head with its records on one line each, if a quote is left open and joining closes every quote.
pub fn join_lines(head: &Head, sample: &Sample, separator: &Separator) -> Option<Vec<u8>> {
    let splitter = Splitter::new(separator, true);
    let is_open = |line: &Line| splitter.leaves_quote_open(line.text);
    sample.rows().find(|line| is_open(line))?;
    let mut text = Vec::new();
    LineJoiner::new(&head.text[..], separator.clone()).read_to_end(&mut text).ok()?;
    let is_closed = !Sample::of(head, &text, &InputOptions::default()).rows().any(is_open);
    is_closed.then_some(text)
}

pub struct Row<'a> {
    pub line: usize,
    pub text: &'a [u8],
    /// Without the empty ones at the end.
    pub cells: Vec<Cow<'a, [u8]>>,
    /// The text that follows the first cell.
    pub rest: &'a [u8],
}

impl<'a> Row<'a> {
    pub fn new(line: usize, text: &'a [u8], splitter: &Splitter) -> Self {
        let mut fields = splitter.split(text);
        let mut cells = vec![fields.next().and_then(Result::ok).unwrap_or(text.into())];
        let rest = fields.rest();
        cells.extend(fields.map_while(Result::ok));
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        Row { line, text, cells, rest }
    }

    pub fn cell(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], |cell| cell)
    }

    pub fn names(&self) -> Vec<&str> {
        self.cells.iter().map(|cell| str::from_utf8(cell).unwrap_or("\u{fffd}")).collect()
    }
}

/// The values of a column that are not missing.
pub fn values<'r>(rows: &'r [Row], column: usize) -> Vec<&'r [u8]> {
    rows.iter().map(|row| row.cell(column)).filter(|cell| !is_missing(cell)).collect()
}

pub struct Table<'a> {
    pub separator: Separator,
    pub comments: Comments,
    pub header: Option<Row<'a>>,
    pub rows: Vec<Row<'a>>,
    /// How many lines of the file come before its data.
    pub first_line: usize,
}

impl<'a> Table<'a> {
    /// A line like `#text` is a row if some target, or an ID of the `graph`, starts that way too, or if it is percent-encoded.
    pub fn of(sample: &Sample<'a>, separator: Separator, quotes: bool, graph: Option<&GraphSample>) -> Self {
        let splitter = Splitter::new(&separator, quotes);
        let lines = sample.lines.iter().filter(|line| line.kind != LineKind::Comment);
        let mut rows = lines.map(|line| Row::new(line.number, line.text, &splitter)).collect_vec();
        rows.retain(|row| !row.cells.is_empty());
        let mut comments = sample.comments.clone();
        if let Comments::Detected { id_markers } = &mut comments {
            let starts_id =
                |id: &[u8], marker: u8| matches!(id, [first, next, ..] if *first == marker && *next != b' ');
            let is_id_marker = |&&marker: &&u8| match graph {
                Some(graph) => graph.has_id(|id| starts_id(id, marker)),
                None => rows.iter().any(|row| starts_id(row.cell(1), marker)),
            };
            id_markers.extend(b"#%".iter().filter(is_id_marker));
        }
        let is_encoded = |row: &Row| is_percent_encoded(row.text) && parse_number(&row.cell(0)[1..]).is_none();
        rows.retain(|row| comments.classify(row.text.trim_ascii_start()) == LineKind::Row || is_encoded(row));
        Table { separator, comments, header: None, rows, first_line: sample.first }
    }

    pub fn list_values(&self, column: usize) -> Vec<&[u8]> {
        values(&self.rows, column)
    }

    pub fn width(&self) -> usize {
        self.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0)
    }

    pub fn get_sample(&self, column: usize) -> Names {
        self.list_values(column).into_iter().collect()
    }

    /// The last row may be cut off, so its being short does not make a longer file ragged.
    pub fn is_ragged(&self) -> bool {
        let width = self.width();
        self.rows.iter().take(2.max(self.rows.len().saturating_sub(1))).any(|row| row.cells.len() < width)
    }

    pub fn has_named_pair(&self) -> bool {
        self.header.as_ref().is_some_and(|header| !names::find_pairs(&header.names()).is_empty())
    }

    /// Whether some source has more than one row, which an adjacency list would not give it.
    pub fn sources_repeat(&self) -> bool {
        !self.rows.iter().map(|row| row.cell(0)).all_unique()
    }
}
