//! Turns a row group into batches, one after another.

use anyhow::{Context, Result};
use itertools::Itertools;

use super::column::{ColumnReader, is_ruled_out};
use super::examine::BoundTable;
use super::schema::Field;
use crate::formats::convert::{FatalRowError, RowConverter};
use crate::formats::value::Value;
use crate::formats::{Batch, Content, Tally};
use crate::graph::ids::Token;

/// A batch should stay in a core's own cache. How many rows that is shows only once some are read.
const BATCH_BYTES: usize = 256 << 10;
const FIRST_ROWS: usize = 64;

impl BoundTable {
    /// Whether `--where` leaves no row of a row group, by its statistics.
    pub fn rules_out(&self, row_group: usize) -> bool {
        self.converter.predicates.iter().any(|(index, predicate)| {
            let Field { index, kind, .. } = self.fields[*index];
            self.table
                .footer
                .row_group(row_group)
                .column(index)
                .statistics()
                .is_some_and(|it| is_ruled_out(it, kind, predicate))
        })
    }

    /// The most that reading a row group holds at once: a page of each column, stored and decoded.
    pub fn estimate_held_bytes(&self, row_group: usize) -> usize {
        let get_bytes =
            |field: &Field| self.table.footer.row_group(row_group).column(field.index).uncompressed_size() as usize;
        self.fields.iter().map(|field| 2 * get_bytes(field).min(self.table.page_limit) + BATCH_BYTES).sum()
    }
}

pub struct RowGroup {
    columns: Vec<ColumnReader>,
    converter: RowConverter,
    /// Only one row in so many is read.
    one_in: usize,
    /// The rows that are left, counted from the start of the file.
    pub rows: std::ops::Range<usize>,
    batch_rows: usize,
    tokens: [Vec<Token>; 2],
}

impl RowGroup {
    pub fn open(BoundTable { table, fields, converter }: &BoundTable, index: usize, one_in: usize) -> Result<RowGroup> {
        let count_rows = |end| table.footer.row_groups()[..end].iter().map(|group| group.num_rows() as usize).sum();
        let columns = fields.iter().map(|field| ColumnReader::open(table, index, field)).try_collect()?;
        let rows = count_rows(index)..count_rows(index + 1);
        Ok(RowGroup {
            columns,
            converter: converter.clone(),
            one_in,
            rows,
            batch_rows: FIRST_ROWS,
            tokens: Default::default(),
        })
    }

    /// Replaces `batch` with the next rows. In the result, a row counts as a byte.
    pub fn fill(&mut self, batch: &mut Batch) -> Result<Tally> {
        batch.clear();
        let rows = self.batch_rows.min(self.rows.len());
        self.columns.iter_mut().try_for_each(|column| column.read(rows))?;
        let stats = if self.add_plain_edges(rows, batch) { Tally::default() } else { self.add_rows(rows, batch)? };
        let bytes: usize = self.columns.iter().map(ColumnReader::batch_bytes).sum();
        self.batch_rows = (rows * BATCH_BYTES / bytes.max(8 * rows).max(1)).clamp(1, 16 * rows.max(1));

        let unread = (rows * (self.one_in - 1)).min(self.rows.len() - rows);
        self.columns.iter_mut().take_while(|_| unread > 0).try_for_each(|column| column.skip(unread))?;
        self.rows.start += rows + unread;
        Ok(Tally { parsed_bytes: rows, unparsed_bytes: unread, ..stats })
    }

    /// The tuned path, for two columns of good IDs and nothing else.
    fn add_plain_edges(&mut self, rows: usize, batch: &mut Batch) -> bool {
        let (binding, [sources, targets]) = (&self.converter.binding, &mut self.tokens);
        let is_plain = binding.content == Content::Edges
            && binding.has_leading_ids()
            && binding.number.is_none()
            && matches!(&self.columns[..], [first, second] if first.tokens(rows, batch, sources) && second.tokens(rows, batch, targets));
        match is_plain {
            true => batch.pairs.extend(sources.iter().zip(&*targets).map(|(&source, &target)| [source, target])),
            false => batch.clear(),
        }
        is_plain
    }

    fn add_rows(&self, rows: usize, batch: &mut Batch) -> Result<Tally> {
        let mut cursors = self.columns.iter().map(ColumnReader::cells).collect_vec();
        let list_index = self.columns.iter().position(|column| column.field.is_list);
        let (mut cells, mut list, mut stats) = (vec![Value::Null; cursors.len()], Vec::new(), Tally::default());
        for row in self.rows.start..self.rows.start + rows {
            for (index, cursor) in cursors.iter_mut().enumerate() {
                if Some(index) == list_index {
                    list.clear();
                    list.extend((0..cursor.next_length()).map(|_| cursor.next_value()));
                } else {
                    cells[index] = cursor.next_value();
                }
            }
            let lengths = batch.lengths();
            match self.converter.add_row(|index| cells[index], list_index.map(|_| &list[..]), batch) {
                Err(error)
                    if self.one_in > 1 || (self.converter.binding.skips_bad_rows && !error.is::<FatalRowError>()) =>
                {
                    batch.truncate(lengths);
                    stats.skipped += 1;
                }
                outcome => stats.filtered += usize::from(!outcome.with_context(|| format!("row {}", row + 1))?),
            }
        }
        Ok(stats)
    }
}
