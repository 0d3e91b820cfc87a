//! Decodes the head of a text file into a table and has it bound, by the rules in `docs/input.md`.
//!
//! The steps are `declared` (what a file says of itself), `separator`, `header` and `shape`. `foreign` names the formats
//! that we do not read.

mod declared;
mod foreign;
mod header;
mod sample;
mod separator;
mod shape;
#[cfg(test)]
mod tests;

use anyhow::{Result, bail, ensure};
pub use foreign::refuse_binary;
use sample::{Sample, Table};

use super::fields::Separator;
use super::head::Head;
use super::json;
use super::layout::{CommentRows, Comments, Layout, Shape};
use crate::formats::bind::{Binding, TableContext, is_integer, parse_number};
use crate::formats::convert::IdRule;
use crate::formats::{Content, Format, Input};

/// How the results that we write as CSV start.
const RESULT_HEADERS: [&str; 2] = ["node,rank\n", "user,candidate,position,score,mutual"];

pub struct Detected {
    pub layout: Layout,
    pub binding: Binding,
    /// At the head.
    pub row_count: usize,
    pub has_named_pair: bool,
}

/// None for a file of edges that has no rows.
pub fn detect(head: &Head, context: TableContext) -> Result<Option<Detected>> {
    let (mut spec, is_graph) = (context.spec.clone(), context.graph.is_none());
    let sample = Sample::of(head, &head.text, &spec.options);
    if let Some((keys, binding)) = json::detect(sample.rows().map(|line| line.text), context)? {
        let layout = Layout::new(Separator::text(","), Shape::Json(keys));
        return Ok(Some(Detected { layout, binding, row_count: sample.rows().count(), has_named_pair: true }));
    }
    foreign::refuse_foreign(&head.text)?;
    let mut is_symmetric = false;
    if is_graph {
        if let Some(matrix) = declared::detect_matrix_market(head, &sample, context)? {
            return Ok(Some(matrix));
        }
        is_symmetric = declared::apply_comments(&sample, &mut spec)?;
        foreign::refuse_counted_formats(head, &sample, &spec.options)?;
    }
    let is_result_csv = spec.is_side_file && RESULT_HEADERS.iter().any(|it| head.text.starts_with(it.as_bytes()));
    if is_result_csv {
        (spec.options.header, spec.options.delimiter) = (true, Some(Separator::text(",")));
    }
    let (context, options) = (TableContext { spec: &spec, ..context }, &spec.options);
    let separator = separator::choose(&sample, context)?;
    let quotes = is_result_csv || !(options.no_quotes || has_no_quoting(&sample, &separator, spec.content));
    let joined = quotes.then(|| sample::join_lines(head, &sample, &separator)).flatten();
    let sample = joined.as_ref().map_or(sample, |text| Sample::of(head, text, options));
    let mut table = Table::of(&sample, separator.clone(), quotes, context.graph);
    if is_graph && table.rows.is_empty() && sample.marked().next().is_none() {
        ensure!(head.complete, "found no rows in the head of the file; pass --skip-lines to get to them");
        return Ok(None);
    }
    header::take(&mut table, &sample, context)?;
    let (layout, mut binding) = shape::decide(&table, quotes, context)?;
    binding.is_symmetric = is_symmetric;

    let mut comment_rows = CommentRows::Never;
    if let Some(graph) = context.graph.filter(|graph| !graph.has_only_integers()) {
        let has_comment_like_id = graph.has_id(|id| Comments::default().is_comment(id));
        comment_rows = match spec.content {
            content if content.is_exclusion() && has_comment_like_id => CommentRows::All,
            content if content.is_exclusion() || content.has_numbers() => CommentRows::WithTab,
            _ => CommentRows::Never,
        };
        binding.rules = if is_result_csv { [IdRule::Any; 2] } else { binding.rules };
    }
    let has_bare_row = table.rows.iter().any(|row| !row.text.contains(&b'"'));
    let has_text = binding.get_id_indices().iter().flatten().any(|&it| !table.get_sample(it).iter().all(is_integer));
    let layout = Layout {
        bare_text: is_graph && quotes && separator.is_tab() && has_bare_row && has_text && !options.any_ids,
        multiline: joined.is_some(),
        preamble: head.preamble(table.first_line, joined.is_some()),
        header: table.header.as_ref().map(|header| header.text.to_vec()),
        comments: table.comments.clone(),
        comment_rows,
        is_result_csv,
        ..layout
    };
    Ok(Some(Detected { layout, binding, row_count: table.rows.len(), has_named_pair: table.has_named_pair() }))
}

/// Hive's text is never quoted, and nor is our own TSV, whatever its IDs hold.
fn has_no_quoting(sample: &Sample, separator: &Separator, content: Content) -> bool {
    let rows = || sample.rows().map(|row| row.text).filter(|row| separator.is_in(row));
    let has_score = |row: &[u8]| row.split(|&byte| byte == b'\t').nth(2).and_then(parse_number).is_some();
    let is_result = content == Content::IdsWithNumber || (content == Content::ExcludedPairs && rows().all(has_score));
    let is_all_quoted = rows().all(|row| row.starts_with(b"\"") && (separator.is_tab() || row.ends_with(b"\"")));
    !is_all_quoted && (*separator == Separator::text(separator::HIVE) || (separator.is_tab() && is_result))
}

/// Detects a file again with a sibling's format and separator, since a small part file says little alone.
pub fn detect_like(head: &Head, sibling: &Input, context: TableContext) -> Result<Option<Detected>> {
    let (layout, binding) = (sibling.text_layout(), &sibling.layout().binding);
    let mut spec = context.spec.clone();
    spec.options.format = Some(if layout.is_adjacency() { Format::Adjacency } else { Format::Edges });
    let own = separator::detect(&Sample::of(head, &head.text, &spec.options), spec.options.format);
    let is_detected = spec.options.delimiter.is_none() && !matches!(layout.shape, Shape::Json(_));
    if let Some(own) = own.filter(|own| *own != layout.separator && is_detected) {
        bail!("it is separated by {own}, but other inputs by {}; pass --delimiter", layout.separator);
    }
    spec.options.delimiter = Some(layout.separator.clone());
    let mut detected = detect(head, TableContext { spec: &spec, ..context })?;
    if let Some(own) = detected.as_mut().filter(|own| own.layout.header.is_none() || layout.is_adjacency()) {
        (own.layout.shape, own.layout.weight_key) = (layout.shape.clone(), layout.weight_key.clone());
        own.binding = Binding { is_symmetric: own.binding.is_symmetric, ..binding.clone() };
    }
    Ok(detected)
}
