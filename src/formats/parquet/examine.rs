//! Binds a table's Parquet files by the schema and the first rows of one, and finds those columns in each.

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::Table;
use super::column::ColumnReader;
use super::row_group::RowGroup;
use super::schema::{Field, Kind};
use crate::formats::bind::{self, Column, names};
use crate::formats::convert::{IdRule, RowConverter};
use crate::formats::examine::{Examined, Examiner};
use crate::formats::{Batch, Content, Decoder, Format, IdType, Input, Layout, Tally, spool};
use crate::graph::Names;

const SAMPLED_ROWS: usize = 1000;

/// Opening a remote file fetches all of it, so only the one of median size is opened. Whoever reads another checks it.
pub fn examine(examiner: &Examiner, files: &[usize], visit_head: &mut dyn FnMut(&Batch)) -> Result<Vec<Examined>> {
    let open = |file: usize| {
        let copy = || anyhow::Ok(spool(examiner.open(file)?, &tempfile::env::temp_dir())?);
        let listed = &examiner.files[file];
        Table::open(if listed.is_local { File::open(&listed.path)? } else { copy()? }, examiner.options)
    };
    let model = files.iter().copied().sorted_by_key(|&file| examiner.files[file].bytes).collect_vec()[files.len() / 2];
    let mut inspect_model = || {
        let table = open(model)?;
        let layout = Arc::new(bind_table(&table, examiner)?);
        let bound = BoundTable::new(table, &examiner.describe(model, layout.clone(), 0.0).input, true)?;
        anyhow::Ok((layout, bound.sample_rows(visit_head)?, bound.count_edges()))
    };
    let (layout, passing_share, model_edges) = inspect_model().context(examiner.files[model].name.clone())?;
    let describe = |&file: &usize| {
        let (listed, examined) = (&examiner.files[file], examiner.describe(file, layout.clone(), 0.0));
        let count_edges = || anyhow::Ok(BoundTable::new(open(file)?, &examined.input, true)?.count_edges());
        let edges = match listed.is_local {
            true => count_edges().context(listed.name.clone())?,
            false => model_edges * listed.bytes as f64 / examiner.files[model].bytes as f64,
        };
        Ok(Examined { links: passing_share * edges, ..examined })
    };
    files.par_iter().map(describe).collect::<Vec<_>>().into_iter().collect()
}

fn bind_table(table: &Table, examiner: &Examiner) -> Result<Layout> {
    let (fields, spec) = (table.list_fields(), examiner.context.spec);
    let get_field = |index: Option<usize>| fields.iter().find(|field| Some(field.index) == index);
    let to_column = |it: &Field| Column { is_string: it.kind == Kind::Text, ..Column::new(it.index, &it.name) };
    let columns = fields.iter().map(to_column).collect();
    let get_sample = &|index| get_field(Some(index)).map(|field| table.sample_column(field)).unwrap_or_default();
    // The types are declared, so any string is an ID.
    let mut any_ids = spec.clone();
    any_ids.options.any_ids = true;
    let context = bind::TableContext { spec: &any_ids, ..examiner.context };
    let mut binding = bind::bind(&bind::Table { columns, has_header: true, is_ordered: true, get_sample }, context)?;
    let [first, second] = binding.get_id_indices().map(get_field);
    let format = if second.is_some_and(|field| field.is_list) { Format::Adjacency } else { Format::Edges };
    ensure!(spec.options.format.is_none_or(|given| given == format), "its schema contradicts --format");
    let id_type = get_id_type([first, second]);
    if spec.content == Content::Edges && id_type != IdType::Text {
        binding.rules = [IdRule::Integers; 2];
    }
    Ok(Layout { decoder: Decoder::Parquet { id_type }, binding })
}

fn get_id_type(fields: [Option<&Field>; 2]) -> IdType {
    let get_type = |field: Option<&Field>| match field.map(|field| field.kind) {
        Some(Kind::Signed | Kind::Unsigned { bits: 32 }) => IdType::Signed,
        Some(Kind::Unsigned { .. }) => IdType::Unsigned,
        _ => IdType::Text,
    };
    fields.into_iter().map(get_type).all_equal_value().unwrap_or(IdType::Text)
}

impl Table {
    /// A column that cannot be read counts as nested here. It fails the run only if it is bound.
    fn sample_column(&self, field: &Field) -> Names {
        let group = self.footer.row_groups().iter().position(|group| group.num_rows() > 0);
        let Some(group) = group else { return Names::default() };
        let read = || {
            let mut reader = ColumnReader::open(self, group, field)?;
            reader.read(SAMPLED_ROWS.min(self.footer.row_group(group).num_rows() as usize))?;
            let values = reader.list_values().take(SAMPLED_ROWS).filter(|value| !value.is_empty());
            anyhow::Ok(values.map(|value| value.to_string()).collect())
        };
        (field.kind != Kind::Other).then(read).and_then(Result::ok).unwrap_or_else(|| ["{}"].into_iter().collect())
    }
}

/// One file with its table's binding. A column's index is here its index in `fields`.
pub struct BoundTable {
    pub table: Table,
    pub fields: Vec<Field>,
    pub converter: RowConverter,
}

impl BoundTable {
    /// Finds the columns by name, so that parts may order them as they like, and checks their types.
    pub fn new(table: Table, input: &Input, mirrors_edges: bool) -> Result<BoundTable> {
        let (all, mut binding, mut fields) = (table.list_fields(), input.layout().binding.clone(), Vec::<Field>::new());
        let names = all.iter().map(|field| field.name.as_str()).collect_vec();
        for Column { name, index, .. } in binding.list_columns().filter(|column| column.index.is_some()) {
            let missing = || format!("it has no column {name:?}, unlike the other files of its table");
            fields.push(all[names::find_name(&names, name).with_context(missing)?].clone());
            *index = Some(fields.len() - 1);
        }
        let [first, second] = binding.get_id_indices().map(|index| Some(&fields[index?]));
        for Field { name, kind, .. } in first.into_iter().chain(second) {
            let advice = "choose other columns, or save the IDs as integers (Int64 in pandas) or strings";
            ensure!(kind.can_be_ids(), "the column {name:?} holds {}, and no IDs; {advice}", kind.describe());
        }
        for (index, Field { name, kind, is_list, .. }) in fields.iter().enumerate() {
            let may_be_list = Some(index) == binding.get_id_indices()[1] && binding.number.is_none();
            ensure!(*kind != Kind::Other, "the column {name:?} holds {}", kind.describe());
            ensure!(!is_list || may_be_list, "the column {name:?} holds lists, which only unweighted targets may be");
        }
        let is_alike = binding.content != Content::Edges || get_id_type([first, second]) == input.id_type();
        ensure!(is_alike, "its IDs are of another type than those of the other files");
        Ok(BoundTable { table, fields, converter: RowConverter::new(&binding, &input.partitions, mirrors_edges) })
    }

    fn list_kept_groups(&self) -> impl Iterator<Item = usize> {
        (0..self.table.footer.num_row_groups()).filter(|&group| !self.rules_out(group))
    }

    fn count_edges(&self) -> f64 {
        let count_values =
            |group| self.fields.iter().map(|it| self.table.footer.row_group(group).column(it.index).num_values()).max();
        self.list_kept_groups().filter_map(count_values).sum::<i64>() as f64
    }

    /// Passes the first rows to `visit`. Returns the share of them that `--where` keeps.
    fn sample_rows(&self, visit: &mut dyn FnMut(&Batch)) -> Result<f64> {
        let Some(index) = self.list_kept_groups().next() else { return Ok(1.0) };
        let (mut group, mut batch, mut stats) = (RowGroup::open(self, index, 1)?, Batch::default(), Tally::default());
        while stats.parsed_bytes < SAMPLED_ROWS && !group.rows.is_empty() {
            stats += group.fill(&mut batch)?;
            visit(&batch);
        }
        Ok(1.0 - stats.filtered as f64 / stats.parsed_bytes.max(1) as f64)
    }
}
