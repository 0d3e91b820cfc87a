//! Whether the rows are a table or adjacency lists.

use anyhow::{Result, bail, ensure};
use foldhash::HashSet;
use itertools::Itertools;

use super::sample::{Row, Table};
use super::{foreign, separator};
use crate::formats::bind::{self, Binding, Column, ID_KINDS, Kind, TableContext, names};
use crate::formats::bind::{are_epoch_times, classify, is_integer, is_mostly};
use crate::formats::convert::{IdRule, RowConverter};
use crate::formats::text::fields::{Separator, Splitter};
use crate::formats::text::layout::{Comments, Layout, ListStyle, Shape, strip_brackets};
use crate::formats::text::line::LineParser;
use crate::formats::value::is_missing;
use crate::formats::{Batch, Content, Format, TableSpec};
use crate::graph::Names;
use crate::graph::ids::quoted;

/// What separates the items of Hive's arrays.
const HIVE_ITEMS: &str = "\x02";

pub fn decide(table: &Table, quotes: bool, context: TableContext) -> Result<(Layout, Binding)> {
    let (spec, options) = (context.spec, &context.spec.options);
    let picks_columns = options.columns.is_some() || spec.weight_column.is_some() || !spec.conditions.is_empty();
    let is_adjacency = match options.format {
        _ if spec.content != Content::Edges => false,
        Some(format) => format == Format::Adjacency,
        None => {
            if options.columns.is_none() && !table.has_named_pair() {
                foreign::refuse_other_tables(table)?;
                refuse_pair_in_first_field(table, spec)?;
            }
            is_adjacency(table, spec, spec.default_format == Some(Format::Adjacency) && !picks_columns)?
        }
    };
    let why = "--columns, --weight and --where need an edge list, and these rows are adjacency lists";
    ensure!(!(is_adjacency && picks_columns), "{why}; pass --format edges if not");
    if is_adjacency { bind_lists(table, quotes, spec) } else { bind_rows(table, quotes, context) }
}

fn is_adjacency(table: &Table, spec: &TableSpec, is_default: bool) -> Result<bool> {
    let (rows, width, sources_repeat) = (&table.rows, table.width(), table.sources_repeat());
    let header_width = table.header.as_ref().map(|header| header.cells.len());
    let refuse = |row: &Row, text, why| {
        let (line, text) = (row.line + 1, quoted(text));
        ensure!(is_default, "on line {line}, {text} may be {why}; pass --format edges or --format adjacency");
        Ok(true)
    };
    if has_free_ending(table) || header_width > Some(2) {
        return Ok(false);
    }
    // `user,friend` promises one target a row, and `user,friends` does not.
    let promises_edges = table.has_named_pair() && !table.header.as_ref().is_some_and(|it| it.cell(1).ends_with(b"s"));
    let style = detect_list_style(table);
    if let Some(inner) = &style.inner {
        let is_proven = style.bracketed || are_lists(table, inner, [0, 1], spec);
        let row = rows.iter().find(|row| inner.is_in(row.rest)).unwrap_or(&rows[0]);
        if is_proven && !sources_repeat {
            return Ok(true);
        } else if is_proven || !(sources_repeat || promises_edges) {
            return refuse(row, row.rest, "one ID or a list");
        }
    }
    let [first, second, third] = [0, 1, 2].map(|column| table.get_sample(column));
    let is_list = |row: &&Row| row.cell(2).contains(&b',') || matches!(row.cell(2), [b'[' | b'{' | b'(', ..]);
    let is_third_no_id =
        (classify(&first) | classify(&second)) & classify(&third) == 0 || are_epoch_times(&third, [&first, &second]);
    let may_be_lists = table.is_ragged() && !sources_repeat && classify(&first) & classify(&second) != 0;
    Ok(match rows.iter().find(is_list) {
        _ if header_width.is_some() => width > 2 && may_be_lists && !promises_edges,
        _ if table.separator == Separator::text(":") && !sources_repeat => true,
        _ if width <= 2 => is_default,
        Some(row) if !sources_repeat && !may_be_lists => refuse(row, row.cell(2), "a list of targets")?,
        _ => !is_third_no_id && (may_be_lists || (is_default && !has_stray_fields(table))),
    })
}

/// Whether the few rows that have a third field are bad lines of an edge list.
fn has_stray_fields(table: &Table) -> bool {
    table.sources_repeat() && is_mostly(&table.rows, |row| row.cells.len() == 2)
}

fn is_dictionary(cell: &[u8]) -> bool {
    cell == b"{}" || (cell.starts_with(b"{'") && cell.windows(2).any(|pair| pair == b"':"))
}

/// Whether all that follows two IDs is NetworkX's dictionary or a remark, which may have any number of fields.
fn has_free_ending(table: &Table) -> bool {
    let thirds = table.get_sample(2);
    let is_free = |cell: &[u8]| is_dictionary(cell) || cell == b"#" || cell.starts_with(b"# ");
    table.header.is_none() && !thirds.is_empty() && thirds.iter().all(is_free)
}

fn bind_rows(table: &Table, quotes: bool, context: TableContext) -> Result<(Layout, Binding)> {
    let (spec, is_graph, is_free) = (context.spec, context.spec.content == Content::Edges, has_free_ending(table));
    let (mut names, is_uniform) = (list_names(table, spec)?, table.rows.iter().map(|row| row.cells.len()).all_equal());
    let (has_header, has_columns) = (!names.is_empty(), spec.options.columns.is_some());
    let has_stray_ids = has_stray_fields(table) && classify(&table.get_sample(2)) & ID_KINDS != 0;
    let mut width = match spec.content {
        _ if has_header => Some(names.len().max(if is_uniform { table.width() } else { 0 })),
        Content::Edges if is_free || (has_stray_ids && !has_columns) => Some(2),
        Content::Edges => (is_uniform || table.width() <= 2).then(|| table.width().max(2)),
        // A name may hold the delimiter, and a ragged list of pairs may be adjacency lists.
        Content::IdsWithName if !has_columns && !table.separator.is_tab() => Some(2),
        Content::ExcludedPairs if !has_columns && !table.separator.is_tab() && !is_uniform => Some(2),
        _ => None,
    };
    let weight_key = spec.weight_column.as_deref().filter(|_| is_free && table.get_sample(2).iter().all(is_dictionary));
    names.resize(width.unwrap_or(table.width()).max(if has_header { 0 } else { 2 }), "");
    names.extend(weight_key);
    let columns = names.iter().enumerate().map(|(index, name)| Column::new(index, name)).collect();
    let get_sample = &|column| if is_free && column == 2 { Names::default() } else { table.get_sample(column) };
    let binding = bind::bind(&bind::Table { columns, has_header, is_ordered: true, get_sample }, context)?;
    if is_graph && let [Some(source), Some(target)] = binding.get_id_indices() {
        let inner = find_inner_separator(table, [source, target]);
        let has_lists = inner.is_some_and(|inner| are_lists(table, &inner, [source, target], spec));
        let advice = "keep only it and the source, or pass --format edges if each is one ID";
        ensure!(!has_lists || spec.options.format.is_some(), "column {} holds lists; {advice}", target + 1);
    }
    width.take_if(|_| is_free || spec.options.format.is_some());
    let weight_key = weight_key.map(|key| if key == "3" { "weight" } else { key }.into());
    Ok((Layout { quotes, weight_key, ..Layout::new(table.separator.clone(), Shape::Rows { width }) }, binding))
}

/// The name of each column, or none without a header. R writes row names with no name above them.
fn list_names<'t>(table: &'t Table, spec: &TableSpec) -> Result<Vec<&'t str>> {
    let Some(header) = &table.header else { return Ok(Vec::new()) };
    let mut names = header.names();
    if table.rows.is_empty() || table.rows.iter().any(|row| row.cells.len() != names.len() + 1) {
        return Ok(names);
    }
    let are_numbered = table.rows.iter().zip(1..).all(|(row, number)| row.cell(0) == number.to_string().as_bytes());
    let has_row_names = are_numbered || table.rows.iter().chain([header]).all(|row| row.text.starts_with(b"\""));
    let is_by_number = spec.options.columns.as_ref().is_some_and(|all| all.iter().all(|it| is_integer(it.as_bytes())));
    let (text, option) = (quoted(header.text), spec.format_option("columns"));
    ensure!(has_row_names || is_by_number, "the rows have one field more than {text}; pass {option} by number");
    names.insert(0, "");
    Ok(if has_row_names { names } else { Vec::new() })
}

fn bind_lists(table: &Table, quotes: bool, spec: &TableSpec) -> Result<(Layout, Binding)> {
    if let Some([first, second]) = table.header.as_ref().and_then(|it| it.names().first_chunk().copied()) {
        let is_reversed =
            names::is_reversed(first, second) || names::find_pairs(&[first, second]).iter().any(|it| it.0 == [1, 0]);
        let advice = "pass --format adjacency, with --reverse if so";
        ensure!(!is_reversed || spec.options.format.is_some(), "{second:?} may list each node's sources; {advice}");
    }
    let mut layout = Layout::new(table.separator.clone(), Shape::Adjacency(detect_list_style(table)));
    (layout.quotes, layout.comments) = (quotes, Comments::Given(Vec::new()));
    let (first, second, skips_bad_rows) = (Column::at(0), Some(Column::at(1)), spec.options.skip_bad_lines);
    let binding = Binding { first, second, rules: [IdRule::Any; 2], skips_bad_rows, ..Binding::default() };
    let converter = RowConverter::new(&binding, &Default::default(), false);
    let (mut parser, mut targets) = (LineParser::new(&layout, &converter), Names::default());
    for row in &table.rows {
        let mut batch = Batch::default();
        // A bad line is reported when the head is parsed in its final layout.
        let _ = parser.add_line(row.text, &mut batch, &mut Default::default());
        targets.extend(batch.pairs.iter().take(8).map(|pair| batch.get_id(pair[1])).filter(|id| !is_missing(id)));
    }
    // The classic record has a rank between a node and its targets: `0.25`, `1.0`, or `1` among names.
    let has_rank = |row: &Row| {
        let first = row.rest.split(|byte| b" \t,;|:".contains(byte)).next().unwrap_or_default();
        let is_rank = Kind::of(first) == Kind::Decimal || (first == b"1" && table.rows.len() > 1);
        is_rank && Kind::of(first) != Kind::of(row.cell(0))
    };
    let has_count = |row: &Row| row.cell(1) == row.cells.len().saturating_sub(2).to_string().as_bytes();
    let has_counts = table.rows.len() > 2 && table.width() > 2 && table.rows.iter().all(has_count);
    ensure!(
        spec.options.any_ids || !(has_counts || is_mostly(&table.rows, has_rank)),
        "each list opens with a rank or a count, which is no node; take it out, or pass --any-ids if it is one"
    );
    let rules = IdRule::infer(&[table.get_sample(0), targets], table.header.is_some(), spec)?;
    Ok((layout.clone(), Binding { rules, ..binding }))
}

/// A MapReduce job writes a pair as its key, as in `ann,bo⇥5`, and a node may stand before its list, as in `a b,c`.
fn refuse_pair_in_first_field(table: &Table, spec: &TableSpec) -> Result<()> {
    let is_bare = table.header.is_none() && table.rows.iter().all(|row| !row.text.starts_with(b"\""));
    let [firsts, seconds] = [0, 1].map(|column| table.list_values(column));
    for inner in separator::list_candidates().filter(|_| is_bare && spec.options.delimiter.is_none()) {
        let halves = firsts.iter().filter_map(|cell| inner.find(cell).map(|at| (&cell[..at.start], &cell[at.end..])));
        let (before, after): (Vec<&[u8]>, Vec<&[u8]>) = halves.unzip();
        let are_ids = after.iter().any(|half| before.contains(half) || seconds.contains(half));
        let is_pair = are_ids || (inner != Separator::Blanks && is_mostly(&seconds, |cell| is_integer(cell)));
        if is_pair && before.len() == table.rows.len() && !seconds.iter().any(|cell| inner.is_in(cell)) {
            let advice = format!("pass --delimiter to say whether {inner} or {} end the source", table.separator);
            bail!("the first field of every row, such as {}, may be two IDs; {advice}", quoted(firsts[0]));
        }
    }
    Ok(())
}

/// How the rows write their targets, if they are adjacency lists.
fn detect_list_style(table: &Table) -> ListStyle {
    let rows = table.rows.iter().filter(|row| !is_missing(row.rest)).collect_vec();
    let is_bracketed = |row: &&Row| strip_brackets(row.rest).or(strip_brackets(row.cell(1))).is_some();
    let bracketed = is_mostly(&rows, is_bracketed) && rows.iter().all(|row| strip_brackets(row.cell(0)).is_none());
    if bracketed {
        let is_in_lists = |inner: &Separator| rows.iter().any(|row| inner.is_in(row.rest));
        let inner = [",", ";"].map(Separator::text).into_iter().chain([Separator::Blanks]).find(is_in_lists);
        let quoted = rows.iter().any(|row| row.rest.starts_with(b"\""));
        return ListStyle { inner: inner.or(Some(Separator::text(","))), quoted, bracketed };
    }
    let is_one_field = table.separator == Separator::Blanks || table.width() <= 2;
    let inner = find_inner_separator(table, [0, 1]).filter(|_| is_one_field);
    let lists = rows.iter().filter(|row| inner.as_ref().is_some_and(|inner| inner.is_in(row.cell(1)))).collect_vec();
    let quoted =
        is_mostly(&lists, |row| row.cells.len() == 2 && row.rest.starts_with(b"\"") && row.rest != row.cell(1));
    ListStyle { inner, quoted, bracketed }
}

/// The first separator that some target holds and no source does.
fn find_inner_separator(table: &Table, [source, target]: [usize; 2]) -> Option<Separator> {
    let is_in = |inner: &Separator, column| table.rows.iter().any(|row| inner.is_in(row.cell(column)));
    let marks = [HIVE_ITEMS, ",", "，", ";", "|"].map(Separator::text);
    marks.into_iter().chain([Separator::Blanks]).find(|inner| is_in(inner, target) && !is_in(inner, source))
}

/// Whether half the targets that hold `inner` are lists: all integers, or with an item that is another row's source. Items
/// are never sources under `--bipartite`, so there it is one that two different lists have.
fn are_lists(table: &Table, inner: &Separator, [source, target]: [usize; 2], spec: &TableSpec) -> bool {
    let splitter = Splitter::new(inner, false);
    let list_items = |cell| splitter.split(cell).flatten().filter(|item| !is_missing(item)).collect_vec();
    let mut nodes: HashSet<_> = table.list_values(source).into_iter().map(Into::into).collect();
    if spec.node_kinds.is_some() && *inner != Separator::Blanks {
        nodes = table.list_values(target).into_iter().unique().flat_map(list_items).duplicates().collect();
    }
    let rows = table.rows.iter().filter(|row| inner.is_in(row.cell(target))).collect_vec();
    let has_list = |row: &Row, items: Vec<std::borrow::Cow<[u8]>>| {
        items.iter().all(|id| is_integer(id)) || items.iter().any(|id| **id != *row.cell(source) && nodes.contains(id))
    };
    let is_declared =
        *inner == Separator::text(HIVE_ITEMS) || [":", "->"].map(Separator::text).contains(&table.separator);
    is_declared || 2 * rows.iter().filter(|row| has_list(row, list_items(row.cell(target)))).count() >= rows.len()
}
