//! Rows as CSV that a spreadsheet may open: no ID runs as a formula. A list is a JSON array in one cell.

use anyhow::Result;
use itertools::Itertools;

use super::json;
use crate::formats::IdType;
use crate::formats::rows::{Cell, Cells, Field};

pub fn header(fields: &[Field]) -> Vec<u8> {
    format!("{}\n", fields.iter().map(|field| &field.name).join(",")).into()
}

/// Counts the cells that get a leading `'` in `guarded`.
pub fn encode(cells: &Cells, id_type: IdType, guarded: &mut usize) -> Result<Vec<u8>> {
    let (mut text, mut cell) = (Vec::with_capacity(cells.rows * cells.columns.len() * 12), Vec::new());
    for row in 0..cells.rows {
        for column in &cells.columns {
            match column.get(row) {
                Cell::Node(node) if needs_guard(column.name(node)) => {
                    *guarded += 1;
                    push_cell(&[b"'", column.name(node)].concat(), &mut text);
                }
                Cell::Node(node) => push_cell(column.name(node), &mut text),
                Cell::Figure(figure) => figure.write(&mut text),
                Cell::List(nodes) => {
                    cell.clear();
                    json::push_list(column, nodes, id_type, &mut cell)?;
                    push_cell(&cell, &mut text);
                }
            }
            text.push(b',');
        }
        text.pop();
        text.push(b'\n');
    }
    Ok(text)
}

/// An ID that is a formula behind `'`s of its own gets one more, so that reading back can always take one off.
#[inline]
fn needs_guard(id: &[u8]) -> bool {
    let is_plain = |rest: &[u8]| String::from_utf8_lossy(rest).chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
    match id {
        [b'=', ..] => true,
        [b'+' | b'-' | b'@', rest @ ..] => !is_plain(rest),
        [b'\'', ..] => id.iter().position(|&byte| byte != b'\'').is_some_and(|start| needs_guard(&id[start..])),
        _ => false,
    }
}

/// The ID that was written as this `cell`.
pub fn without_formula_guard(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(b"'").filter(|id| needs_guard(id)).unwrap_or(cell)
}

/// Quotes also keep a reader from taking a cell for a comment, a mark or padding, and a spreadsheet that separates by
/// semicolons from finding a formula inside it.
#[inline]
fn push_cell(cell: &[u8], text: &mut Vec<u8>) {
    let has_odd_end = matches!(cell, [b' ' | b'#' | b'%' | b'/' | 0xc2 | 0xef, ..] | [.., b' ' | 0xa0]);
    if !has_odd_end && !cell.iter().fold(false, |found, &byte| found | matches!(byte, b',' | b'"' | b';')) {
        return text.extend_from_slice(cell);
    }
    text.push(b'"');
    for &byte in cell {
        text.extend(std::iter::repeat_n(byte, if byte == b'"' { 2 } else { 1 }));
    }
    text.push(b'"');
}
