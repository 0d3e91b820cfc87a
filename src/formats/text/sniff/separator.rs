//! Which separator a file uses.

use anyhow::{Result, bail};
use itertools::Itertools;

use super::sample::{Row, Sample};
use crate::formats::bind::{GraphSample, TableContext, is_integer, is_mostly, names, parse_number};
use crate::formats::text::fields::{Separator, Splitter};
use crate::formats::{Content, Format};
use crate::graph::ids::{MAX_ID_BYTES, quoted};

/// Hive's text files have this separator, and no quoting.
pub const HIVE: &str = "\x01";

/// The rarer a separator is inside IDs, the earlier it stands.
pub fn list_candidates() -> impl Iterator<Item = Separator> {
    [HIVE, "\t", "->", "|", ";", ",", "，"].map(Separator::text).into_iter().chain([Separator::Blanks])
}

pub fn choose(sample: &Sample, TableContext { spec, graph, partitions }: TableContext) -> Result<Separator> {
    if let Some(separator) = spec.options.delimiter.clone().or(sample.declared_separator.clone()) {
        return Ok(separator);
    } else if let Some(graph) = graph {
        return Ok(prefer_header(sample, detect_in_side_file(sample, graph, spec.content)));
    } else if let Some(separator) = detect(sample, spec.options.format) {
        return Ok(separator);
    }
    let may_have_one_field =
        spec.options.format.or(spec.default_format) == Some(Format::Adjacency) || !partitions.is_empty();
    let last = sample.rows().filter(|row| row.text.len() <= MAX_ID_BYTES && !may_have_one_field).last();
    let Some(row) = last else { return Ok(Separator::text("\t")) };
    let mut runs = row.text.split(|byte| !byte.is_ascii_punctuation() || b"'\"".contains(byte));
    let example = runs.find(|run| !run.is_empty()).map_or("TEXT".into(), String::from_utf8_lossy);
    let (line, text, option) = (row.number + 1, quoted(row.text), spec.format_option("delimiter"));
    bail!("no usual separator splits line {line}, {text}, into a source and a target; pass {option} '{example}'")
}

/// A mark that occurs only below a header is data. So a row of words above all that `chosen` splits overrules it, if
/// another separator gives that row as many fields as the rows below.
fn prefer_header(sample: &Sample, chosen: Separator) -> Separator {
    let lines = sample.rows().take(100).map(|line| line.text).collect_vec();
    let splits_header = |index: usize, separator: &Separator| {
        let splitter = Splitter::new(separator, true);
        let (header, width) = (Row::new(0, lines[index], &splitter), splitter.split(lines[index]).count());
        let is_words = header.cells.iter().all(|cell| parse_number(cell).is_none());
        let has_width = |line: &&[u8]| splitter.split(line).count() == width || splitter.leaves_quote_open(line);
        let is_named = || header.names().iter().filter(|name| names::is_known(name)).count() > 1;
        let is_aligned = is_mostly(&lines[index + 1..], has_width) && (width > 2 || *separator != Separator::Blanks);
        is_words && width > 1 && (is_aligned || (*separator != Separator::Blanks && is_named()))
    };
    let mut above = 0..lines.iter().position(|line| chosen.is_in(line)).unwrap_or(0);
    above.find_map(|index| list_candidates().find(|it| splits_header(index, it))).unwrap_or(chosen)
}

/// A side file may be ragged, or have one column. Tabs and the graph's separator always separate, and so does any mark if
/// the IDs are integers. Otherwise a mark may stand inside an ID, as in `Washington, D.C.`.
fn detect_in_side_file(sample: &Sample, graph: &GraphSample, content: Content) -> Separator {
    let row_count = sample.rows().count();
    let is_proven = |separator: &Separator, min_count: usize| {
        let splitter = Splitter::new(separator, true);
        let lines = sample.rows().filter(|line| splitter.split(line.text).nth(1).is_some());
        let rows = lines.map(|line| Row::new(line.number, line.text, &splitter)).collect_vec();
        let Some(first) = rows.first().filter(|_| rows.len() >= min_count) else { return false };
        let is_certain = separator.is_tab() || Some(separator) == graph.separator.as_ref() || graph.has_only_integers();
        let has_header = first.line == sample.leading().len() + sample.first
            && first.names().iter().filter(|it| names::is_known(it)).count() > 1;
        let is_uniform = rows.len() == row_count && row_count > 1 && *separator != Separator::Blanks;
        let has_cell = |row: &Row| {
            if content.has_numbers() { parse_number(row.cell(1)).is_some() } else { graph.contains(row.cell(0)) }
        };
        is_certain
            || has_header
            || rows.iter().all(|row| row.text.starts_with(b"\""))
            || ((is_uniform || rows.iter().any(has_cell)) && !graph.has_id(|id| separator.is_in(id)))
    };
    let own = graph.separator.clone().filter(|it| ![Separator::Blanks, Separator::text(":")].contains(it));
    let candidates = || own.clone().filter(|it| !list_candidates().contains(it)).into_iter().chain(list_candidates());
    let by_majority = candidates().find(|it| *it != Separator::Blanks && is_proven(it, row_count / 2 + 1));
    // The default is for rows past the head. No ID holds a tab, and no unquoted one the graph's separator.
    let default = own.clone().filter(|_| !graph.has_only_integers()).unwrap_or(Separator::text("\t"));
    by_majority.or_else(|| candidates().find(|it| is_proven(it, 1))).unwrap_or(default)
}

/// The first candidate that splits half as many rows as any does. None if no row has two fields.
pub fn detect(sample: &Sample, format: Option<Format>) -> Option<Separator> {
    let lines = if sample.rows().next().is_some() { sample.rows().collect_vec() } else { sample.marked().collect() };
    let mut lines = lines.iter().map(|line| without_closing_list(line.text)).collect_vec();
    // Unless all rows start with a tab, those that do lack a field. Taking it for padding would shift their columns.
    if !lines.iter().all(|line| line.starts_with(b"\t")) {
        lines.retain(|line| !line.starts_with(b"\t"));
    }
    let heads = lines.iter().filter_map(|line| before_colon(line)).collect_vec();
    let colon = (2 * heads.len() > lines.len()).then(|| Separator::text(":"));
    if colon.is_some() && format != Some(Format::Edges) && heads.iter().all_unique() {
        return colon;
    }
    let rows_split = |separator: &Separator| {
        let splitter = Splitter::new(separator, true);
        // A row whose quote never closes counts too, so that it gets its own error.
        let splits = |line| splitter.split(line).nth(1).is_some() || splitter.leaves_quote_open(line);
        lines.iter().filter(|line| separator.is_in(line) && splits(line)).count()
    };
    let most = list_candidates().map(|separator| rows_split(&separator)).max().filter(|&most| most > 0);
    let Some(most) = most else { return colon };
    // Spaces need not win for splitting more, since they split a title as well as a row.
    let by_majority =
        list_candidates().find(|separator| *separator != Separator::Blanks && 2 * rows_split(separator) > most);
    let chosen = by_majority.or_else(|| list_candidates().find(|separator| 2 * rows_split(separator) >= most))?;

    // `1 2,3` is not the pair of `1 2` and `3`.
    let (splitter, blanks) = (Splitter::new(&chosen, false), Splitter::new(&Separator::Blanks, false));
    let first_words = |line: &&[u8]| {
        let row = Row::new(0, line, &splitter);
        let words = Row::new(0, row.cell(0), &blanks).cells;
        words.iter().all(|word| is_integer(word)).then_some(words.len())
    };
    let counts = lines.iter().map(first_words).skip_while(Option::is_none).collect_vec();
    let are_integers = 2 * counts.len() > lines.len() && counts.iter().all(Option::is_some);
    Some(if are_integers && counts.iter().any(|&count| count > Some(1)) {
        Separator::Blanks
    } else {
        prefer_header(sample, chosen)
    })
}

/// A list or a dictionary at the end of a row may hold any separator.
fn without_closing_list(line: &[u8]) -> &[u8] {
    let opener = match line.trim_ascii_end().last() {
        Some(b']') => memchr::memrchr(b'[', line),
        Some(b'}') => memchr::memchr(b'{', line),
        _ => None,
    };
    opener.filter(|&at| at > 0).map_or(line, |at| &line[..=at])
}

/// The node of a row like `node: targets`. The colon of a URL, of `user:1,user:2` or of `a b 10:30` makes none.
fn before_colon(line: &[u8]) -> Option<&[u8]> {
    let (node, list) = line.split(|&byte| byte == b':').collect_tuple()?;
    let is_time = node.contains(&b' ') && list.first().is_some_and(u8::is_ascii_digit);
    let is_in_field = node.iter().any(|byte| b"\x01\t,;|\"".contains(byte))
        || (list.iter().any(|byte| b"\x01\t".contains(byte)) && !list.starts_with(b"\t"));
    (!is_time && !is_in_field && !list.starts_with(b"//")).then_some(node)
}
