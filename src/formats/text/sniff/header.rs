//! Finds a file's header, and any title above it.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::sample::{Row, Sample, Table, values};
use crate::formats::bind::{FEW_ROWS, GraphSample, Kind, TableContext, is_integer, is_mostly, names, parse_number};
use crate::formats::text::fields::{Separator, Splitter};
use crate::formats::value::is_null;
use crate::graph::ids::quoted;

/// How far down a header may stand.
const MAX_TITLE_ROWS: usize = 12;

/// Moves the header out of the rows of `table`, and drops the title.
pub fn take<'a>(table: &mut Table<'a>, sample: &Sample<'a>, context: TableContext) -> Result<()> {
    if context.spec.options.no_header {
        return Ok(());
    }
    // Files joined by `cat` repeat their header.
    if let Some(first) = table.rows.first().filter(|first| is_named(first, context)).map(|row| (row.line, row.text)) {
        let (line, text) = first;
        table.rows.retain(|row| row.line == line || row.text != text);
    }
    let index = match (context.graph, table.rows.first()) {
        (Some(graph), Some(first)) if is_side_header(first, &table.rows[1..], graph, context)? => Some(0),
        (Some(_), _) => None,
        (None, _) => locate(&table.rows, context)?,
    };
    let header = match index {
        Some(index) => table.rows.drain(..=index).next_back(),
        None => commented(table, sample, context),
    };
    let Some(header) = header else { return Ok(()) };
    table.first_line = header.line + 1;
    table.rows.retain(|row| row.text != header.text || !row.text.iter().any(u8::is_ascii_alphabetic));
    let is_sentence = table.separator == Separator::Blanks && (1..header.cells.len()).contains(&table.width());
    let is_title = (header.cells.len() == 1 && table.width() > 1) || (is_sentence && !is_named(&header, context));
    table.header = (!is_title).then_some(header);
    Ok(())
}

/// A side file's header has no number and no ID of the graph. Any word may be an ID, unless the graph's are integers, so an
/// exclusion list's first row is never dropped on a guess.
fn is_side_header(first: &Row, body: &[Row], graph: &GraphSample, context: TableContext) -> Result<bool> {
    let names = first.names();
    if context.spec.options.header || is_asked_for(first, context) || names.starts_with(&["", "0"]) {
        return Ok(true);
    } else if first.cells.iter().any(|cell| graph.contains(cell) || !matches!(Kind::of(cell), Kind::Text)) {
        return Ok(false);
    }
    let is_graph_name = |name: &&str| graph.is_column_name(name, 0) || graph.is_column_name(name, 1);
    let is_id_name = |name: &&str| is_graph_name(name) || (names.len() > 1 && names::has_id_suffix(name));
    let is_typed = |column| is_mostly(&values(body, column), |value| Kind::of(value) != Kind::Text);
    let is_word_odd = names.len() > 1 || !graph.has_id(|id| Kind::of(id) == Kind::Text);
    let is_likely = names.iter().any(|name| names::is_known(name)) || (is_word_odd && (0..names.len()).any(is_typed));
    if names.iter().any(is_id_name) || is_named(first, context) || (is_likely && graph.has_only_integers()) {
        return Ok(true);
    }
    let is_exclusion = context.spec.content.is_exclusion();
    ensure!(!(is_likely && is_exclusion && names.len() > 1), "{}", describe_doubt(first, context));
    Ok(is_likely && !is_exclusion)
}

fn describe_doubt(row: &Row, TableContext { spec, .. }: TableContext) -> String {
    let [header, no_header] = ["header", "no-header"].map(|name| spec.format_option(name));
    format!("line {} may be a header or data; pass {header} or {no_header}: {}", row.line + 1, quoted(row.text))
}

/// SNAP and NumPy write the header as the last comment: `# FromNodeId⇥ToNodeId`.
fn commented<'a>(table: &Table<'a>, sample: &Sample<'a>, context: TableContext) -> Option<Row<'a>> {
    let line = sample.leading().iter().rfind(|line| !line.text.trim_ascii().is_empty())?;
    let names = line.text.trim_ascii_start()[1..].trim_ascii_start();
    let first = table.rows.first().filter(|first| first.line > line.number)?;
    let split = |separator| Row { text: line.text, ..Row::new(line.number, names, &Splitter::new(separator, true)) };
    let mut rows = [&table.separator, &Separator::Blanks].into_iter().map(split);
    rows.find(|row| row.cells.len() == first.cells.len() && is_named(row, context))
}

fn locate(rows: &[Row], context: TableContext) -> Result<Option<usize>> {
    let Some(first) = rows.first() else { return Ok(None) };
    let is_data = |row: &Row| is_integer(row.cell(0)) && is_integer(row.cell(1));
    let places = 0..rows.len().min(MAX_TITLE_ROWS);
    let is_proven = |i: usize| is_asked_for(&rows[i], context) || !recurs(&rows[i], &rows[i + 1..]);
    let named = places.clone().find(|&i| is_named(&rows[i], context) && is_proven(i));
    // Of several rows of words above numbers, the last is the header and the others are its title.
    let above_data = places.take_while(|&i| !is_data(&rows[i]));
    let typed = above_data.filter(|&i| is_over_numbers(&rows[i], &rows[i + 1..]) && is_proven(i)).last();
    let Some(index) = named.or(typed) else { return Ok(is_first_a_header(first, &rows[1..], context)?.then_some(0)) };

    let header = &rows[index];
    let is_set_apart = index > 0 && rows[index - 1].line + 1 < header.line;
    let may_be_data = |row: &&Row| {
        let is_full = row.cells.iter().filter(|cell| !cell.is_empty()).count() == header.cells.len().max(2);
        let has_numbers = row.cells.len() > 1 && row.cells.iter().any(|cell| parse_number(cell).is_some());
        is_data(row) || if named.is_some() { is_full && typed != named } else { is_full || has_numbers }
    };
    if let Some(row) = rows[..index].iter().find(may_be_data).filter(|_| !is_set_apart && !context.spec.options.header)
    {
        let (line, above) = (header.line, quoted(row.text));
        bail!(
            "line {} looks like a header, but {above} above it may be data; pass --skip-lines {line} or --no-header",
            line + 1
        );
    }
    Ok(Some(index))
}

fn is_asked_for(row: &Row, context: TableContext) -> bool {
    let (spec, names) = (context.spec, row.names());
    let given = spec
        .options
        .columns
        .iter()
        .flatten()
        .chain(&spec.weight_column)
        .chain(spec.conditions.iter().map(|it| &it.column));
    let is_partition = |name: &str| context.partitions.iter().any(|it| it.0.eq_ignore_ascii_case(name));
    let given = given.filter(|name| name.parse::<usize>().is_err() && !is_partition(name)).collect_vec();
    !given.is_empty() && given.iter().all(|name| names::find_name(&names, name).is_some())
}

/// Whether the row has the names that options ask for, a pair of names, or two that the tables know.
fn is_named(row: &Row, context: TableContext) -> bool {
    let mut words = row.names();
    words.retain(|name| !name.contains(|letter: char| letter.is_ascii_digit() || "/@".contains(letter)));
    let has_number = row.cells.iter().any(|cell| parse_number(cell).is_some());
    let has_known = || {
        !has_number && words.iter().filter(|name| names::is_known(name)).count() >= 2.max(row.cells.len().div_ceil(2))
    };
    is_asked_for(row, context) || !names::find_pairs(&words).is_empty() || has_known()
}

fn ends<'r>(row: &'r Row) -> [&'r [u8]; 2] {
    [row.cell(0), row.cell(1)]
}

/// Whether a cell of `row` is an ID in another row. A header may come again, but not at once.
fn recurs(row: &Row, body: &[Row]) -> bool {
    let others = body.iter().filter(|other| other.text != row.text);
    body.first().is_some_and(|next| next.text == row.text)
        || others.flat_map(ends).any(|id| !id.is_empty() && row.cells.iter().take(64).any(|cell| **cell == *id))
}

/// Whether `row` is words, and the rows below have numbers or dates in both their first columns, or in a later one.
fn is_over_numbers(row: &Row, body: &[Row]) -> bool {
    let is_word = |cell: &[u8]| matches!(Kind::of(cell), Kind::Text | Kind::Address);
    let is_numeric = |column| {
        let mut values = values(body, column);
        values.retain(|value| *value != row.cell(column));
        is_mostly(&values, |value| !is_word(value))
    };
    row.cells.iter().all(|cell| is_word(cell) && !is_null(cell))
        && ((0..2).all(is_numeric) || (2..row.cells.len().min(64)).any(|i| !row.cell(i).is_empty() && is_numeric(i)))
}

/// Judges a first row that neither names nor numbers have proven a header.
fn is_first_a_header(first: &Row, body: &[Row], context: TableContext) -> Result<bool> {
    let has_index = first.cells.len() > 2 && first.cell(0).is_empty();
    let counted = counted_stem(&first.names()[usize::from(has_index)..]);
    let is_frame = has_index && (counted.is_some() || first.cells.iter().all(|cell| parse_number(cell).is_none()));
    let is_like_ids =
        |stem: &str| body.iter().flat_map(ends).any(|id| id.strip_prefix(stem.as_bytes()).is_some_and(is_integer));
    let counted = counted.filter(|stem| !body.is_empty() && !is_like_ids(stem));
    if context.spec.options.header || is_frame || counted.is_some_and(names::is_numbered_stem) {
        return Ok(true);
    }
    let has_known_name = || first.names().iter().take(2).any(|name| names::is_known(name));
    let is_unlike = || counted.is_some() || has_known_name() || stands_out(first, body) || is_stranded(first, body);
    ensure!(
        !is_named(first, context) && (body.is_empty() || recurs(first, body) || !is_unlike()),
        "{}",
        describe_doubt(first, context)
    );
    Ok(false)
}

/// The common stem of names that only count the columns, as `V1,V2` and `0,1` do.
fn counted_stem<'n>(names: &[&'n str]) -> Option<&'n str> {
    let stem = names.first()?.strip_suffix(['0', '1'])?;
    let counts_from = |first: usize| names.iter().zip(first..).all(|(name, number)| *name == format!("{stem}{number}"));
    (names.len() > 1 && (counts_from(0) || counts_from(1))).then_some(stem)
}

/// Whether the first row is words that lack a trait of all the IDs below them.
fn stands_out(first: &Row, body: &[Row]) -> bool {
    let traits: [fn(&[u8]) -> bool; 4] = [
        |cell| cell.iter().any(u8::is_ascii_digit),
        |cell| cell.iter().any(|byte| b"/@".contains(byte)),
        |cell| cell.len() > 1,
        |cell| cell.first().is_some_and(u8::is_ascii_lowercase),
    ];
    let lacks =
        |column, has: fn(&[u8]) -> bool| !has(first.cell(column)) && body.iter().all(|row| has(row.cell(column)));
    let in_both = traits.into_iter().any(|has| lacks(0, has) && lacks(1, has));
    let is_words = first.cells.len() > 1 && first.cells.iter().all(|cell| parse_number(cell).is_none());
    body.len() >= 3 && is_words && (in_both || lacks(0, is_integer) || lacks(1, is_integer))
}

/// Whether the first row is words that no other row touches, though 99 in 100 of those touch one another.
fn is_stranded(first: &Row, body: &[Row]) -> bool {
    let is_words = !first.text.iter().any(|byte| byte.is_ascii_digit() || b"/@".contains(byte));
    let is_table = first.cells.len() > 1 && is_mostly(body, |row| row.cells.len() == first.cells.len());
    let mentions = body.iter().flat_map(ends).counts();
    let stranded = body.iter().filter(|row| ends(row).iter().all(|id| mentions[id] == 1)).count();
    is_words && is_table && body.len() >= FEW_ROWS && 100 * stranded < body.len()
}
