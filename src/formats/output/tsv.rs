//! Rows as tab-separated text with no header and no quoting. A list takes a column for each of its nodes.

use crate::formats::rows::{Cell, Cells};

pub fn encode(cells: &Cells) -> Vec<u8> {
    let mut text = Vec::with_capacity(cells.rows * cells.columns.len() * 12);
    for row in 0..cells.rows {
        for column in &cells.columns {
            match column.get(row) {
                Cell::Node(node) => column.copy_name(node, &mut text),
                Cell::Figure(figure) => figure.write(&mut text),
                Cell::List(nodes) => {
                    for node in nodes {
                        column.copy_name(node, &mut text);
                        text.push(b'\t');
                    }
                    continue;
                }
            }
            text.push(b'\t');
        }
        text.pop();
        text.push(b'\n');
    }
    text
}
