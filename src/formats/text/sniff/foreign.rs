//! Names the formats that we do not read. Several would pass for tables of links.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::sample::{Sample, Table};
use crate::formats::InputOptions;
use crate::formats::bind::{Kind, parse_number};
use crate::formats::text::head::Head;

/// Binary formats, which their first bytes give away.
pub fn refuse_binary(head: &[u8]) -> Result<()> {
    let binary = match head {
        _ if head.starts_with(b"\xfd7zXZ") => bail!("xz compression is not supported; pipe it in: xz -dc FILE | ... -"),
        _ if head.starts_with(b"\x04\x22\x4d\x18") => {
            bail!("LZ4 is read only as Hadoop frames it; pipe this in: lz4 -dc FILE | ... -")
        }
        _ if head.starts_with(b"PK\x03\x04") => "a zip archive or an Excel workbook",
        _ if head.starts_with(b"PAR1\x15") => {
            bail!("this is Parquet, which only `hoprank` reads, and not inside an archive or among files of text")
        }
        _ if head.starts_with(b"ORC") && head.iter().take(64).any(|&byte| byte < b'\t') => "an ORC file",
        _ if head.starts_with(b"Obj\x01") && head.windows(5).any(|word| word == b"avro.") => "an Avro file",
        _ if head.starts_with(b"SEQ\x06") => "a Hadoop sequence file",
        _ if head.get(257..262) == Some(b"ustar") && head.contains(&0) => "a tar archive",
        _ if head.contains(&0) => "data with zero bytes (UTF-16 needs its byte-order mark)",
        _ => "",
    };
    ensure!(binary.is_empty(), "this is binary, not text: {binary}; export the links as Parquet, CSV or TSV");
    Ok(())
}

/// Any format that its first bytes give away.
pub fn refuse_foreign(head: &[u8]) -> Result<()> {
    refuse_binary(head)?;
    let opening = head.trim_ascii_start().iter().take(200).map(|byte| char::from(byte.to_ascii_lowercase()));
    let opening: String = opening.collect();
    let first_line = opening.lines().next().unwrap_or_default().trim_end();
    let dense: String = opening.split_whitespace().collect();
    let starts = |text: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    let format = match () {
        () if starts(&dense, &["<?xml", "<graphml", "<gexf", "<!doctype", "<html"]) => "XML or HTML",
        () if starts(&dense, &["{\"", "[{", "[[", "[\""]) => "JSON",
        () if dense.starts_with("graph[") || (dense.starts_with("creator\"") && dense.contains("graph[")) => "GML",
        () if starts(first_line, &["digraph", "graph ", "strict "]) && first_line.contains('{') => "Graphviz DOT",
        () if starts(&dense, &["*vertices", "*network"]) => "Pajek",
        () if starts(&dense, &["nodedef>"]) => "GDF",
        () => return Ok(()),
    };
    bail!("this is {format}, which hoprank does not read; export the links as CSV or TSV")
}

/// Formats that open with their counts of nodes and links.
pub fn refuse_counted_formats(head: &Head, sample: &Sample, options: &InputOptions) -> Result<()> {
    let mut lines = sample.rows().map(|line| str::from_utf8(line.text).unwrap_or_default().split_whitespace());
    let Some(first) = lines.find(|words| words.clone().next() != Some("c")).filter(|_| options.format.is_none()) else {
        return Ok(());
    };
    let counts = |words: &[&str]| words.iter().map(|word| word.parse().ok()).collect::<Option<Vec<usize>>>();
    let first = first.collect_vec();
    if let ["p", problem, sizes @ ..] = &first[..] {
        ensure!(
            problem.len() < 2 || counts(&[problem]).is_some() || counts(sizes).is_none_or(|sizes| sizes.len() != 2),
            "this is DIMACS, which hoprank does not read; convert it with: \
             awk '/^[ae] / {{print $2, $3}} /^[0-9]/ {{print $1, $2}}' FILE"
        );
    }
    let first = counts(&first);
    let Some(&[nodes, links, ref flags @ ..]) = first.as_deref() else { return Ok(()) };
    let rows = lines.map(|words| counts(&words.collect_vec()).unwrap_or_default()).collect_vec();
    let entries = rows.concat();
    let are_nodes = entries.iter().all(|&entry| entry <= nodes);
    if options.no_header || nodes < 3 || links < 2 {
        return Ok(());
    }

    // METIS has a line for each node, and each link at both its ends, perhaps with weights.
    let is_ragged = !rows.iter().map(Vec::len).all_equal();
    let is_weighted = matches!(flags, [1 | 10 | 11 | 100 | 101 | 110 | 111] | [10 | 11 | 110 | 111, _]);
    let lists_back = |node: usize, other: usize| rows.get(other - 1).is_some_and(|list| list.contains(&node));
    let is_symmetric = || rows.iter().zip(1..).all(|(list, node)| list.iter().all(|&other| lists_back(node, other)));
    let is_plain = matches!(flags, [] | [0]) && are_nodes && !entries.contains(&0) && (is_ragged || is_symmetric());
    let is_metis = match (sample.complete, is_weighted) {
        (true, true) => rows.len() == nodes && entries.len() >= links.saturating_mul(2) + nodes,
        (true, false) => is_plain && rows.len() <= nodes && entries.len() == links.saturating_mul(2),
        (false, _) => is_ragged && rows.len() < nodes.min(links) && (is_plain || is_weighted),
    };
    ensure!(!(is_metis && is_weighted), "this is METIS with weights, which hoprank does not read; export its links");
    ensure!(
        !is_metis,
        "this is METIS, which hoprank does not read; convert it with: awk '!/^%/ && n++ {{print n - 1 \":\", $0}}' FILE"
    );

    // The links follow, perhaps below a table of the nodes.
    let has_node_table = sample.complete && rows.len() == nodes.saturating_add(links);
    let are_counted =
        if sample.complete { rows.len() == links && links > 2 } else { rows.len() < links && nodes < links };
    let ends_are_nodes = rows.iter().all(|row| row.len() > 1 && row[0].max(row[1]) <= nodes);
    let last =
        sample.rows().next().map_or(head.skipped, |line| line.number) + 1 + if has_node_table { nodes } else { 0 };
    let has_names = rows.iter().take(nodes).all(Vec::is_empty);
    ensure!(
        options.header || !flags.is_empty() || !((has_node_table && has_names) || (are_counted && ends_are_nodes)),
        "the first row may count {nodes} nodes and {links} links; pass --skip-lines {last} if so, or else --no-header"
    );
    Ok(())
}

/// Formats that only the cells of the table give away.
pub fn refuse_other_tables(table: &Table) -> Result<()> {
    let (rows, width) = (&table.rows, table.width());
    let is_rectangle = rows.iter().all(|row| row.cells.len() == width);
    if is_rectangle && (3..=width).contains(&rows.len()) {
        let entries = rows.iter().flat_map(|row| &row.cells[1..]).map(|cell| parse_number(cell)).collect_vec();
        let zeros = entries.iter().filter(|&&entry| entry == Some(0.0)).count();
        if entries.iter().all(Option::is_some) && zeros + 1 >= rows.len() {
            ensure!(table.header.is_none(), "this is a dense matrix, which hoprank does not read; export its links");
            bail!(
                "this is a dense matrix, unless you pass --format; convert it with: tr ',;' '  ' < FILE | \
                 awk '!/^#/ {{printf \"%d:\", ++n; for (i = 1; i <= NF; i++) if ($i != 0) printf \" %d\", i; print \"\"}}'"
            );
        }
    }
    // SIF has a source, a relation and targets. Relations repeat, and are never nodes.
    let relations = table.list_values(1);
    let is_node =
        |word: &[u8]| rows.iter().any(|row| row.cell(0) == word || row.cells.iter().skip(2).any(|id| **id == *word));
    let is_sif = table.header.is_none()
        && rows.iter().all(|row| row.cells.len() != 2)
        && !relations.iter().all_unique()
        && rows.iter().all(|row| row.cells.len() < 2 || Kind::of(row.cell(2)) == Kind::of(row.cell(0)))
        && relations.iter().unique().all(|word| Kind::of(word) == Kind::Text && !is_node(word));
    let advice = match is_rectangle && width == 3 {
        true => "pass --columns 1,3 if so, or else --format".into(),
        false => format!(
            "pass --format if not, or else convert it with: awk {}'{{for (i = 3; i <= NF; i++) print $1 \"\\t\" $i}}' FILE",
            if table.separator.is_tab() { r"-F'\t' " } else { "" }
        ),
    };
    ensure!(!is_sif, "this looks like SIF, whose second field is a relation and no node; {advice}");
    Ok(())
}
