//! Reads a result again, for the report.

use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;

use anyhow::Result;
use itertools::Itertools;
use parquet::file::reader::SerializedFileReader;
use parquet::record::Field as Typed;
use serde_json::Value;

use super::{Output, OutputFormat, csv, without_formula_guard};
use crate::formats::rows::Kind;
use crate::formats::text::split_csv;
use crate::formats::{Stream, decode, spool};
use crate::graph::Names;

/// What stands between the nodes of a list.
const BETWEEN_NODES: &str = ", ";

/// Shows `visit` each row of one `part` as the text of its cells, until it has seen enough.
pub fn read_back(
    output: &Output,
    part: Stream,
    mut visit: impl FnMut(&Names) -> ControlFlow<()>,
) -> Result<ControlFlow<()>> {
    if output.format == OutputFormat::Parquet {
        for row in SerializedFileReader::new(spool(part, &tempfile::env::temp_dir())?)? {
            if visit(&row?.get_column_iter().map(|(_, cell)| of_parquet(cell)).collect()).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        return Ok(ControlFlow::Continue(()));
    }
    let (header, fields) = (csv::header(&output.fields), &output.fields);
    let part = if output.compression.is_some() { decode(part, usize::MAX)?.0 } else { part };
    let (mut lines, mut line, mut cells) = (BufReader::new(part), Vec::new(), Names::default());
    while lines.read_until(b'\n', &mut line)? > 0 {
        let text = line.strip_suffix(b"\n").unwrap_or(&line);
        match output.format {
            OutputFormat::Csv if line == header => {}
            OutputFormat::Csv => {
                for (cell, field) in split_csv(text)?.into_iter().zip(fields) {
                    match field.kind {
                        Kind::NodeList => cells.push(of_json(&serde_json::from_slice(&cell)?).as_bytes()),
                        _ => cells.push(without_formula_guard(&cell)),
                    };
                }
            }
            OutputFormat::Jsonl => {
                let row: Value = serde_json::from_slice(text)?;
                cells.extend(fields.iter().map(|field| of_json(&row[&field.name])));
            }
            _ => {
                for (cell, field) in text.splitn(fields.len(), |&byte| byte == b'\t').zip(fields) {
                    match field.kind {
                        Kind::NodeList => {
                            cells.push(String::from_utf8_lossy(cell).replace('\t', BETWEEN_NODES).as_bytes())
                        }
                        _ => cells.push(cell),
                    };
                }
            }
        }
        if !cells.is_empty() && visit(&cells).is_break() {
            return Ok(ControlFlow::Break(()));
        }
        line.clear();
        cells.clear();
    }
    Ok(ControlFlow::Continue(()))
}

fn of_json(cell: &Value) -> String {
    match cell {
        Value::String(text) => text.clone(),
        Value::Array(nodes) => nodes.iter().map(of_json).join(BETWEEN_NODES),
        number => number.to_string(),
    }
}

fn of_parquet(cell: &Typed) -> String {
    match cell {
        Typed::Str(text) => text.clone(),
        Typed::ListInternal(nodes) => nodes.elements().iter().map(of_parquet).join(BETWEEN_NODES),
        number => number.to_string(),
    }
}
