//! Rows as JSON Lines.

use std::ops::Range;

use anyhow::Result;

use crate::formats::IdType;
use crate::formats::rows::{Cell, Cells, ColumnCells, Field};

pub fn encode(cells: &Cells, fields: &[Field], id_type: IdType) -> Result<Vec<u8>> {
    let key = |(index, field): (usize, &Field)| format!("{}\"{}\":", if index == 0 { '{' } else { ',' }, field.name);
    let keys: Vec<String> = fields.iter().enumerate().map(key).collect();
    let mut text = Vec::with_capacity(cells.rows * cells.columns.len() * 24);
    for row in 0..cells.rows {
        for (column, key) in cells.columns.iter().zip(&keys) {
            text.extend_from_slice(key.as_bytes());
            match column.get(row) {
                Cell::Node(node) => push_id(column.name(node), id_type, &mut text)?,
                Cell::Figure(figure) => figure.write(&mut text),
                Cell::List(nodes) => push_list(column, nodes, id_type, &mut text)?,
            }
        }
        text.extend_from_slice(b"}\n");
    }
    Ok(text)
}

pub fn push_list(column: &ColumnCells, nodes: Range<usize>, id_type: IdType, text: &mut Vec<u8>) -> Result<()> {
    text.push(b'[');
    for node in nodes.clone() {
        text.extend((node > nodes.start).then_some(b','));
        push_id(column.name(node), id_type, text)?;
    }
    text.push(b']');
    Ok(())
}

#[inline]
fn push_id(id: &[u8], id_type: IdType, text: &mut Vec<u8>) -> Result<()> {
    if id_type == IdType::Text {
        return Ok(serde_json::to_writer(text, IdType::string(id)?)?);
    }
    id_type.integer(id).map(|_| text.extend_from_slice(id))
}
