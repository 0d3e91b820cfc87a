//! The tuned path for the commonest lines: two plain IDs, bare or in quotes, with perhaps other plain fields, or a list
//! of integers. It takes only lines that need no other check, and leaves any other to the parser.

use std::cell::Cell;
use std::ops::RangeInclusive;

use wide::u8x16;

use super::layout::{Comments, Layout, Shape};
use crate::formats::Batch;
use crate::formats::convert::{IdRule, RowConverter};
use crate::formats::filter::Predicate;
use crate::formats::value::{Value, is_null};
use crate::graph::ids::{self, TEXT, Token};

const EACH: u64 = u64::MAX / 255;

pub enum Scanner<'a> {
    Edges(Edges<'a>),
    Adjacency { after_node: [u8; 2], between_targets: [u8; 2] },
}

impl<'a> Scanner<'a> {
    /// None if no line of such a file is plain.
    pub fn new(layout: &'a Layout, converter: &'a RowConverter) -> Option<Self> {
        let (binding, tests) = (&converter.binding, &converter.predicates[..]);
        let is_plain = layout.matrix.is_none()
            && !converter.mirrors_all_edges()
            && binding.has_leading_ids()
            && binding.content.has_pairs();
        let separators = layout.separator.single_bytes().filter(|_| is_plain)?;
        let takes_integers = !binding.rules.contains(&IdRule::Labels);
        match &layout.shape {
            Shape::Rows { width } if layout.weight_key.is_none() => {
                // A partition's value is in no field.
                let [weight, direction] =
                    [&binding.number, &binding.direction].map(|it| it.as_ref().map(|it| it.index.unwrap_or(0)));
                let needed = || tests.iter().map(|test| test.0).chain(weight);
                let quotes_start_comments =
                    matches!(&layout.comments, Comments::Given(markers) if markers.contains(&b'"'));
                let edges = Edges {
                    separators,
                    header: layout.header.as_deref().unwrap_or_default(),
                    rules: binding.rules,
                    takes_integers,
                    takes_text: binding.rules != [IdRule::Integers; 2],
                    takes_quotes: layout.quotes && !layout.bare_text && !quotes_start_comments,
                    weight,
                    tests,
                    fields: needed().max().map_or(2, |last| last + 1)
                        ..=width.iter().copied().chain(direction).min().unwrap_or(usize::MAX),
                    filtered: Cell::new(0),
                };
                (needed().all(|column| column >= 2) && !edges.fields.is_empty()).then_some(Scanner::Edges(edges))
            }
            Shape::Adjacency(style) if takes_integers => {
                let between_targets = style.inner.as_ref().unwrap_or(&layout.separator).single_bytes()?;
                Some(Scanner::Adjacency { after_node: separators, between_targets })
            }
            _ => None,
        }
    }

    /// Adds the links of the plain lines from `start` on, and moves `start` past them. Returns how many lines those were,
    /// and adds those that `--where` dropped to `filtered`.
    pub fn scan(&self, chunk: &[u8], start: &mut usize, batch: &mut Batch, filtered: &mut usize) -> usize {
        let before = batch.pairs.len();
        match self {
            Scanner::Edges(edges) => {
                if edges.takes_integers {
                    *start = edges.small_integer_lines(chunk, *start, batch);
                }
                *start = match chunk[*start] {
                    b'"' if edges.takes_quotes => edges.lines_of_any_kind::<true>(chunk, *start, batch),
                    _ => edges.lines_of_any_kind::<false>(chunk, *start, batch),
                };
                *filtered += edges.filtered.get();
                batch.pairs.len() - before + edges.filtered.take()
            }
            Scanner::Adjacency { after_node, between_targets } => {
                let (mut lines, mut kept) = (0, before);
                while let Some(next) = integer_list(chunk, *start, *after_node, *between_targets, &mut batch.pairs) {
                    (*start, lines, kept) = (next, lines + 1, batch.pairs.len());
                }
                batch.pairs.truncate(kept);
                lines
            }
        }
    }
}

/// Reads a node and its targets, and returns where the next line starts. It may leave pairs behind if it fails.
fn integer_list(
    chunk: &[u8],
    start: usize,
    first: [u8; 2],
    between: [u8; 2],
    pairs: &mut Vec<[Token; 2]>,
) -> Option<usize> {
    let id = |start: usize| integer(chunk[start..].first_chunk()?, 0).map(|(id, length)| (id, start + length));
    let ((source, mut end), mut separators) = (id(start)?, first);
    loop {
        let target;
        (target, end) = id(end + 1).filter(|_| separators.contains(&chunk[end]))?;
        pairs.push([source, target]);
        separators = between;
        if let Some(next) = next_line(chunk, end) {
            return Some(next);
        }
    }
}

pub struct Edges<'a> {
    separators: [u8; 2],
    header: &'a [u8],
    rules: [IdRule; 2],
    takes_integers: bool,
    takes_text: bool,
    takes_quotes: bool,
    /// Its column, and `--where` with the column of each test.
    weight: Option<usize>,
    tests: &'a [(usize, Predicate)],
    /// How many a line may have.
    fields: RangeInclusive<usize>,
    filtered: Cell<usize>,
}

/// What the fields after a line's IDs say.
struct Ending {
    line_length: usize,
    is_kept: bool,
}

impl Edges<'_> {
    fn small_integer_lines(&self, chunk: &[u8], mut start: usize, batch: &mut Batch) -> usize {
        let may_end = *self.fields.start() == 2;
        while let Some(window) = chunk[start..].first_chunk::<32>()
            && let Some((source, gap)) = integer(window, 0)
            && self.separators.contains(&window[gap])
            && let Some((target, end)) = integer(window, gap + 1)
            && let Some(Ending { line_length, is_kept }) = next_line(window, end)
                .filter(|_| may_end)
                .map(|line_length| Ending { line_length, is_kept: true })
                .or_else(|| self.finish(&chunk[start..], end, &mut batch.values))
        {
            if is_kept {
                batch.pairs.push([source, target]);
            }
            start += line_length;
        }
        start
    }

    fn lines_of_any_kind<const QUOTED: bool>(&self, chunk: &[u8], mut start: usize, batch: &mut Batch) -> usize {
        if self.takes_integers {
            start = self.lines::<false, QUOTED>(chunk, start, batch);
        }
        if self.takes_text { self.lines::<true, QUOTED>(chunk, start, batch) } else { start }
    }

    /// Reads the lines whose IDs are plain text, or else integers.
    #[inline(never)]
    fn lines<const OF_TEXT: bool, const QUOTED: bool>(
        &self,
        chunk: &[u8],
        mut start: usize,
        batch: &mut Batch,
    ) -> usize {
        let quote = usize::from(QUOTED);
        while let line = &chunk[start..]
            && let Some(source_length) = self.id_length::<OF_TEXT, QUOTED>(line, self.rules[0])
            && let gap = source_length + 2 * quote
            && line.get(gap) == Some(&self.separators[0])
            && let Some(target_length) = self.id_length::<OF_TEXT, QUOTED>(&line[gap + 1..], self.rules[1])
            && let Some(ending) = self.finish(line, gap + 1 + target_length + 2 * quote, &mut batch.values)
        {
            if ending.is_kept {
                let source = match batch.last_source(&line[quote..][..source_length]) {
                    Some(source) => source,
                    None => batch.texts.token_of_start(&line[quote..], source_length),
                };
                batch.pairs.push([source, batch.texts.token_of_start(&line[gap + 1 + quote..], target_length)]);
            }
            start += ending.line_length;
        }
        start
    }

    /// The length of the ID that `text` starts with, without its quotes.
    #[inline(always)]
    fn id_length<const OF_TEXT: bool, const QUOTED: bool>(&self, text: &[u8], rule: IdRule) -> Option<usize> {
        let (text, stop) = if QUOTED { (text.strip_prefix(b"\"")?, b'"') } else { (text, self.separators[0]) };
        let id = &text[..if OF_TEXT { plain_length(text, stop)? } else { digits(text)? }];
        let is_allowed = || if rule == IdRule::Text { !is_null(id) } else { rule.find_objection(id).is_none() };
        let is_good = !OF_TEXT || (is_alphanumeric(*id.first()?) && id.last()?.is_ascii() && is_allowed());
        (is_good && (!QUOTED || text[id.len()] == stop)).then_some(id.len())
    }

    /// Reads on from the IDs, which `end` there, to the end of the first line of `text`.
    #[inline(always)]
    fn finish(&self, text: &[u8], mut end: usize, weights: &mut Vec<f64>) -> Option<Ending> {
        let (mut column, mut weight, mut is_kept) = (2, None, true);
        while self.separators.contains(text.get(end)?) {
            let (field, length) = self.field(&text[end + 1..])?;
            if self.weight == Some(column) {
                weight = Some(
                    fast_float2::parse(field).ok().filter(|weight| (f64::MIN_POSITIVE..=f64::MAX).contains(weight))?,
                );
            }
            for (_, test) in self.tests.iter().filter(|(tested, _)| *tested == column) {
                is_kept &= test.passes(Value::Text(field)).ok()?;
            }
            (column, end) = (column + 1, end + 1 + length);
        }
        let is_row = self.fields.contains(&column) && !ids::same(&text[..end], self.header);
        let line_length = next_line(text, end).filter(|_| is_row)?;
        if is_kept {
            weights.extend(weight);
        } else {
            self.filtered.update(|lines| lines + 1);
        }
        Some(Ending { line_length, is_kept })
    }

    /// The plain field that `text` starts with, and its length with any quotes.
    #[inline(always)]
    fn field<'t>(&self, text: &'t [u8]) -> Option<(&'t [u8], usize)> {
        let (text, stop, quotes) = match text {
            [b'"', inside @ ..] if self.takes_quotes => (inside, b'"', 2),
            _ => (text, self.separators[0], 0),
        };
        let field = &text[..plain_length(text, stop)?];
        // Padding may be a no-break space, and a quote after one may hide a separator. Blanks leave no field empty.
        let is_plain = match field {
            [] => self.separators[0] != b' ',
            [b'"' | 0xc2, ..] | [.., 0xa0] => false,
            _ => true,
        };
        (is_plain && (quotes == 0 || text[field.len()] == stop)).then_some((field, field.len() + quotes))
    }
}

/// With no branch, since a hexadecimal ID starts with a digit or a letter at random.
#[inline(always)]
fn is_alphanumeric(byte: u8) -> bool {
    const BY_BYTE: u128 = 0x3ff << b'0' | 0x3ff_ffff << b'A' | 0x3ff_ffff << b'a';
    byte.is_ascii() & (BY_BYTE >> (byte % 128) & 1 == 1)
}

/// Where the next line starts, if one ends at `end` and is not the last.
#[inline(always)]
fn next_line(text: &[u8], end: usize) -> Option<usize> {
    match text.get(end..)? {
        [b'\n', _, ..] => Some(end + 1),
        [b'\r', b'\n', _, ..] => Some(end + 2),
        _ => None,
    }
}

/// How many bytes come before the first separator, space or control character, sixteen at a time.
#[inline(always)]
fn plain_length(text: &[u8], separator: u8) -> Option<usize> {
    let stops = |bytes: u8x16| {
        (bytes.min(u8x16::splat(b' ')).simd_eq(bytes) | bytes.simd_eq(u8x16::splat(separator))).to_bitmask()
    };
    let mut runs = text.as_chunks().0.iter().take(256).map(|&bytes| stops(u8x16::new(bytes))).enumerate();
    runs.find(|&(_, stops)| stops != 0).map(|(index, stops)| 16 * index + stops.trailing_zeros() as usize)
}

/// The length of the canonical integer that `text` starts with, if it has under 24 digits.
#[inline(always)]
fn digits(text: &[u8]) -> Option<usize> {
    let words = text.first_chunk::<24>()?.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
    let mut runs = words.map(|word| leading_digits(word ^ (EACH * u64::from(b'0')))).enumerate();
    let length = runs.find(|&(_, digits)| digits < 8).map(|(index, digits)| 8 * index + digits)?;
    (length == 1 || (length > 1 && text[0] != b'0')).then_some(length)
}

/// How many of the first bytes of `values` are below ten.
#[inline(always)]
fn leading_digits(values: u64) -> usize {
    ((values.wrapping_add(EACH * 0x76) | values) & (EACH * 0x80)).trailing_zeros() as usize / 8
}

/// The canonical integer at `start` and where it ends, eight digits at a time.
#[inline(always)]
fn integer(window: &[u8; 32], start: usize) -> Option<(Token, usize)> {
    let digits = u64::from_le_bytes(*window[start..].first_chunk()?) ^ (EACH * u64::from(b'0'));
    let length = leading_digits(digits);
    if length == 0 || (length > 1 && digits & 0xff == 0) {
        return None;
    }
    let mut value = digits << (64 - 8 * length);
    value = (value.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    value = (value.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    value = value.wrapping_mul(10_000 << 32 | 1) >> 32;
    let mut end = start + length;
    if length == 8 {
        for digit in window[end..][..2].iter().take_while(|byte| byte.is_ascii_digit()) {
            (value, end) = (value * 10 + u64::from(digit - b'0'), end + 1);
        }
    }
    (value < u64::from(TEXT)).then_some((value as Token, end))
}
