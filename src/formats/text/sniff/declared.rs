//! Files that say what they are: Matrix Market, SNAP and KONECT.

use anyhow::{Context, Result, bail, ensure};

use super::Detected;
use super::sample::Sample;
use crate::formats::bind::{Binding, Column, Table, TableContext, bind};
use crate::formats::convert::IdRule;
use crate::formats::text::fields::Separator;
use crate::formats::text::head::Head;
use crate::formats::text::layout::{Comments, Layout, Matrix, Shape};
use crate::formats::{Format, TableSpec};
use crate::graph::ids::{TEXT, quoted};

pub fn detect_matrix_market(head: &Head, sample: &Sample, context: TableContext) -> Result<Option<Detected>> {
    let Some(banner) = sample.lines.iter().find(|line| !line.text.trim_ascii().is_empty()) else { return Ok(None) };
    let banner = String::from_utf8_lossy(banner.text).to_lowercase();
    if !banner.trim_start().trim_start_matches('%').starts_with("matrixmarket ") {
        return Ok(None);
    }
    ensure!(banner.contains("coordinate"), "a dense Matrix Market array is not supported; save it as coordinates");
    let size_line = sample.rows().next().context("the Matrix Market size line is missing")?;
    let size: Result<Vec<u64>, _> =
        String::from_utf8_lossy(size_line.text).split_whitespace().map(str::parse).collect();
    let Ok(&[rows, columns, entries]) = size.as_deref() else {
        bail!("line {}: expected rows, columns and entries: {}", size_line.number + 1, quoted(size_line.text));
    };
    ensure!(rows == columns, "the matrix is {rows} by {columns}, and only a square one is a graph");
    ensure!(rows < TEXT.into(), "the matrix declares {rows} nodes, and the limit is 2^31");
    let value_name = context.spec.weight_column.as_deref().filter(|&name| name == "weight").unwrap_or("value");
    let names = ["row", "column", value_name].into_iter().take(3 - usize::from(banner.contains("pattern")));
    let columns = names.enumerate().map(|(index, name)| Column::new(index, name)).collect();
    let table = Table { columns, has_header: false, is_ordered: true, get_sample: &|_| Default::default() };
    let is_symmetric = banner.contains("symmetric") || banner.contains("hermitian");
    let layout = Layout {
        preamble: head.preamble(size_line.number + 1, false),
        comments: Comments::Given(b"%".to_vec()),
        matrix: Some(Matrix { nodes: rows as u32, entries }),
        ..Layout::new(Separator::Blanks, Shape::Rows { width: None })
    };
    let binding = Binding { rules: [IdRule::Integers; 2], is_symmetric, ..bind(&table, context)? };
    Ok(Some(Detected { layout, binding, row_count: 0, has_named_pair: false }))
}

/// Applies to `spec` what SNAP's and KONECT's comments declare. Returns whether the graph is symmetric.
pub fn apply_comments(sample: &Sample, spec: &mut TableSpec) -> Result<bool> {
    let (mut is_symmetric, has_format) = (false, spec.options.format.is_some());
    for line in sample.leading() {
        let text = String::from_utf8_lossy(line.text).to_lowercase();
        match text.split([' ', '\t', ':']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
            ["%", "sym" | "asym" | "bip", "dynamic", ..] if !has_format => bail!(
                "this KONECT graph is dynamic, so a row with -1 removes an edge; keep only the edges that remain, or \
                 pass --format edges to read every edge that there ever was"
            ),
            ["%", "bip", ..] if !has_format && spec.options.columns.is_none() && spec.node_kinds.is_none() => bail!(
                "this KONECT graph has two kinds of node; use `recommend --bipartite`, or pass --columns 1,2 to merge them"
            ),
            ["%", kind @ ("sym" | "asym" | "bip"), ..] => {
                spec.options.format.get_or_insert(Format::Edges);
                is_symmetric = kind == "sym";
            }
            ["#", "undirected", "graph", ..] => is_symmetric = true,
            _ => {}
        }
    }
    Ok(is_symmetric)
}
