//! Decodes any one line, and makes every check. The plain lines that `scan` takes never come here.

use std::borrow::Cow;

use anyhow::{Result, anyhow, bail, ensure};

use super::chunks::without_mark;
use super::fields::Splitter;
use super::layout::{CommentRows, Layout, LineKind, ListStyle, Shape, is_percent_encoded, strip_brackets};
use crate::formats::convert::{FatalRowError, IdRule, RowConverter};
use crate::formats::output::without_formula_guard;
use crate::formats::value::Value;
use crate::formats::{Batch, Content, Tally};
use crate::graph::ids::{self, quoted};

pub(super) struct LineParser<'a> {
    layout: &'a Layout,
    converter: &'a RowConverter,
    fields: Splitter<'a>,
    /// For the targets of an adjacency list.
    items: Splitter<'a>,
    /// The current row's fields, up to `cell_count`, beyond which none is bound.
    cells: Vec<Cow<'a, [u8]>>,
    cell_count: usize,
}

impl<'a> LineParser<'a> {
    pub fn new(layout: &'a Layout, converter: &'a RowConverter) -> Self {
        let inner = if let Shape::Adjacency(style) = &layout.shape { style.inner.as_ref() } else { None };
        let [mut fields, items] = [None, inner].map(|it| Splitter::new(it.unwrap_or(&layout.separator), layout.quotes));
        fields.keeps_padding = layout.is_result_csv;
        let cell_count = converter.binding.clone().list_columns().filter_map(|it| it.index).fold(1, usize::max) + 1;
        LineParser { layout, converter, fields, items, cells: Vec::new(), cell_count }
    }

    pub fn add_line(&mut self, line: &'a [u8], batch: &mut Batch, stats: &mut Tally) -> Result<()> {
        let line = without_mark(line);
        let may_be_row = match self.layout.comment_rows {
            CommentRows::WithTab => line.contains(&b'\t'),
            rows => rows == CommentRows::All,
        };
        let is_comment = match self.layout.comments.classify(line.trim_ascii_start()) {
            _ if self.layout.header.as_deref() == Some(line) && line.iter().any(u8::is_ascii_alphabetic) => true,
            LineKind::Comment | LineKind::Marked if may_be_row => {
                let lengths = batch.lengths();
                if self.add_row(line, batch, stats).is_err() {
                    batch.truncate(lengths);
                }
                return Ok(());
            }
            LineKind::Marked => self.is_marked_comment(line.trim_ascii_start())?,
            kind => kind == LineKind::Comment,
        };
        stats.comments += usize::from(is_comment);
        // 0x1a is the end-of-file mark of DOS.
        if is_comment || line == b"\x1a" {
            return Ok(());
        }
        let is_binary = |error| {
            if line.contains(&0) { anyhow!(FatalRowError("this is binary data, not text".into())) } else { error }
        };
        self.add_row(line, batch, stats).map_err(is_binary)
    }

    #[inline]
    fn add_row(&mut self, line: &'a [u8], batch: &mut Batch, stats: &mut Tally) -> Result<()> {
        let is_kept = match &self.layout.shape {
            Shape::Rows { width } => self.add_fields(line, *width, batch)?,
            Shape::Adjacency(style) => self.add_list(line, style, batch).map(|()| true)?,
            Shape::Json(keys) => line.trim_ascii().is_empty() || keys.add_row(line, self.converter, batch)?,
        };
        stats.filtered += usize::from(!is_kept);
        stats.entries += usize::from(self.layout.matrix.is_some() && !line.trim_ascii().is_empty());
        Ok(())
    }

    /// A line like `#text` is a comment where it could not be a row, and is refused where it could be either.
    #[cold]
    fn is_marked_comment(&self, line: &[u8]) -> Result<bool> {
        let fields: Vec<_> = self.fields.split(line).flatten().filter(|field| !field.is_empty()).collect();
        let is_among_integers = matches!(self.converter.binding.rules[0], IdRule::Integers | IdRule::Mixed);
        let fits = match self.layout.shape {
            _ if self.converter.binding.content != Content::Edges => !is_among_integers,
            Shape::Rows { width: Some(width) } => (2..=width).contains(&fields.len()),
            _ => fields.len() >= 2,
        };
        let is_prose = is_among_integers && fields.get(1).is_some_and(|field| !field[0].is_ascii_digit());
        if fits && !is_prose && is_percent_encoded(line) {
            return Ok(false);
        }
        let is_disabled_row = is_among_integers && line[1].is_ascii_digit();
        let marker = char::from(line[0]);
        let advice = format!("pass --comments '{marker}' if it is a comment, or --comments '' if it is data");
        ensure!(!fits || is_prose || is_disabled_row, FatalRowError(format!("this line may be a comment; {advice}")));
        Ok(true)
    }

    fn add_fields(&mut self, line: &'a [u8], width: Option<usize>, batch: &mut Batch) -> Result<bool> {
        let (layout, binding, mut used_count) = (self.layout, &self.converter.binding, 0);
        self.cells.clear();
        for (index, field) in self.fields.split(line).enumerate() {
            let field = field?;
            used_count = if field.is_empty() { used_count } else { index + 1 };
            self.cells.extend((index < self.cell_count).then_some(field));
        }
        let is_graph = binding.content == Content::Edges;
        let id_indices = binding.get_id_indices();
        if used_count == 0 {
            return Ok(true);
        } else if let Some(width) = width.filter(|&width| used_count > width) {
            let advice = match is_graph {
                true => "pass --format edges to ignore extra fields, or --format adjacency if they are targets",
                false => "quote the fields that hold the delimiter, or pass --side-columns",
            };
            bail!("{used_count} fields where {width} are expected; {advice}");
        } else if is_graph && id_indices.iter().flatten().any(|&index| index >= self.cells.len()) {
            bail!(
                "a field is missing: expected a source and a target separated by {} (--format adjacency allows a node \
                 alone, --skip-bad-lines passes over it)",
                layout.separator
            );
        }
        for id in id_indices.iter().flatten().filter_map(|&index| self.cells.get(index)) {
            let node_count = layout.matrix.map(|matrix| matrix.nodes);
            let is_declared =
                node_count.is_none_or(|count| ids::small(id).is_some_and(|node| (1..=count).contains(&node)));
            ensure!(is_declared, "the size line declares nodes 1 to {}", node_count.unwrap_or(0));
            if layout.bare_text && line.contains(&b'"') {
                refuse_needless_quotes(line, id)?;
            }
        }
        let get_cell = |index: usize| match (&layout.weight_key, self.cells.get(index)) {
            (Some(key), _) if index == 2 => find_attribute(line, key).unwrap_or_default(),
            (_, Some(cell)) if layout.is_result_csv => without_formula_guard(cell),
            (_, cell) => cell.map_or(&[][..], |cell| cell),
        };
        self.converter.add_row(|index| Value::Text(get_cell(index)), None, batch)
    }

    fn add_list(&self, line: &[u8], style: &ListStyle, batch: &mut Batch) -> Result<()> {
        let mut fields = self.fields.split(line);
        let node = fields.next().transpose()?.unwrap_or_default();
        let source = (!node.is_empty()).then(|| self.converter.get_token(0, Value::Text(&node), batch)).transpose()?;
        let mut list = Cow::Borrowed(fields.rest());
        if style.quoted {
            list = fields.next().transpose()?.unwrap_or_default();
            ensure!(fields.all(|field| field.is_ok_and(|field| field.is_empty())), "a field follows the list");
        }
        let bracketed = strip_brackets(&list).filter(|_| style.bracketed);
        ensure!(
            bracketed.is_some() || !style.bracketed || !matches!(*list, [b'[' | b'{' | b'(', ..]),
            "the list is not closed"
        );
        let pair_count = batch.pairs.len();
        for item in self.items.split(bracketed.unwrap_or(strip_remark(&list))) {
            let item = item?;
            let id = match &item[..] {
                // Python's `'a'` and Pig's `(a)`.
                [b'\'', id @ .., b'\''] | [b'(', id @ .., b')'] if bracketed.is_some() => id,
                item @ [b'\'', ..] if bracketed.is_some() => bail!("the item {} is not one quoted ID", quoted(item)),
                id => id,
            };
            if !id.is_empty() {
                let source = source.ok_or_else(|| anyhow!("the source is empty"))?;
                let target = self.converter.get_token(1, Value::Text(id), batch)?;
                self.converter.add_pair([source, target], None, false, batch);
            }
        }
        batch.nodes.extend(source.filter(|_| batch.pairs.len() == pair_count));
        Ok(())
    }
}

/// Taking such quotes off would make one node of the song `"Heroes"` and the series `Heroes`.
#[cold]
fn refuse_needless_quotes(line: &[u8], id: &[u8]) -> Result<()> {
    // Excel quotes a comma even between tabs.
    let is_needless = !id.iter().any(|byte| b"\",\t".contains(byte));
    let wrapped = [b"\"", id, b"\""].concat();
    ensure!(
        !(is_needless && line.split(|&byte| byte == b'\t').any(|field| field == wrapped)),
        "{} is quoted and other IDs are not; pass --no-quotes if its quotes are part of it, or --any-ids if not",
        quoted(id)
    );
    Ok(())
}

/// The value of `key` in a row that ends like `{'weight': 3, 'kind': 'a'}`.
fn find_attribute<'l>(line: &'l [u8], key: &str) -> Option<&'l [u8]> {
    let label = format!("'{key}':");
    let value = &line[memchr::memmem::find(line, label.as_bytes())? + label.len()..];
    Some(value[..memchr::memchr2(b',', b'}', value)?].trim_ascii())
}

/// A list of targets up to a `#` that stands alone.
fn strip_remark(list: &[u8]) -> &[u8] {
    let stands_alone = |&at: &usize| {
        (at == 0 || list[at - 1].is_ascii_whitespace()) && list.get(at + 1).is_none_or(|&next| next == b' ')
    };
    memchr::memchr_iter(b'#', list).find(stands_alone).map_or(list, |at| &list[..at])
}
