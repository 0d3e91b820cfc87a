//! Rows as Parquet, in plain pages with Snappy, which every reader takes.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Error, Result};
use bytes::Bytes;
use itertools::Itertools;
use parquet::basic::Compression;
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result as Outcome};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::ColumnDescPtr;

use super::Output;
use crate::formats::IdType;
use crate::formats::rows::{Cells, Column, ColumnCells, Field, Kind};
use crate::graph::{Csr, Names};

/// Larger row groups would not be read faster, and would leave the cache while they are written.
const MOST_GROUP_BYTES: usize = 8 << 20;

/// A run of rows.
pub struct Columns(Vec<Leaf>);

struct Leaf {
    values: Values,
    /// For lists: each entry's definition level, which is 0 for an empty list, and its repetition level, which is 0
    /// where a list starts.
    levels: Option<[Vec<i16>; 2]>,
}

enum Values {
    Counts(Vec<i32>),
    Integers(Vec<i64>),
    Numbers(Vec<f64>),
    Strings(Names),
}

impl Columns {
    pub fn of(cells: &Cells, id_type: IdType) -> Result<Columns> {
        let leaf = |cells: &ColumnCells| {
            let ids = || (0..cells.column.nodes().len()).map(|node| cells.name(node));
            let values = match cells.column {
                Column::Counts(counts) => Values::Counts(counts.iter().map(|&count| count as i32).collect()),
                Column::Numbers(numbers) | Column::Shares(numbers) => Values::Numbers(numbers.clone()),
                _ if id_type == IdType::Text => Values::Strings(ids().map(IdType::string).try_collect()?),
                _ if cells.integers.is_some() => {
                    Values::Integers(cells.integers.iter().flatten().map(|&id| id.into()).collect())
                }
                _ => {
                    let mut integers = Vec::with_capacity(cells.column.nodes().len());
                    ids().try_for_each(|id| id_type.integer(id).map(|id| integers.push(id)))?;
                    Values::Integers(integers)
                }
            };
            let levels = if let Column::NodeLists(lists) = cells.column { Some(levels(lists)) } else { None };
            anyhow::Ok(Leaf { values, levels })
        };
        cells.columns.iter().map(leaf).try_collect().map(Columns)
    }

    fn bytes(&self) -> usize {
        let bytes = |leaf: &Leaf| match &leaf.values {
            Values::Counts(values) => size_of_val(&values[..]),
            Values::Integers(values) => size_of_val(&values[..]),
            Values::Numbers(values) => size_of_val(&values[..]),
            Values::Strings(names) => 8 * names.len() + names.total_bytes(),
        };
        self.0.iter().map(|leaf| size_of::<Leaf>() + bytes(leaf)).sum()
    }
}

fn levels(lists: &Csr) -> [Vec<i16>; 2] {
    let entries = |length: u32| (0..length.max(1)).map(move |place| (i16::from(length > 0), i16::from(place > 0)));
    let (definition, repetition) = lists.lengths().flat_map(entries).unzip();
    [definition, repetition]
}

fn declaration(field: &Field, id_type: IdType) -> String {
    let name = &field.name;
    let id = |name: &str| match id_type {
        IdType::Text => format!("required binary {name} (STRING);"),
        IdType::Signed => format!("required int64 {name};"),
        IdType::Unsigned => format!("required int64 {name} (INTEGER(64, false));"),
    };
    match field.kind {
        Kind::Node => id(name),
        Kind::NodeList => format!("required group {name} (LIST) {{ repeated group list {{ {} }} }}", id("element")),
        Kind::Count => format!("required int32 {name};"),
        Kind::Number => format!("required double {name};"),
    }
}

pub struct Writer<W: Write + Send> {
    /// It buffers the file's first bytes, which a drop after a failure would write.
    file: std::mem::ManuallyDrop<SerializedFileWriter<W>>,
    waiting: Vec<Columns>,
    waiting_bytes: usize,
    group_bytes: usize,
}

impl<W: Write + Send> Writer<W> {
    pub fn new(output: &Output, buffer_bytes: usize, out: W) -> Result<Self> {
        let columns = output.fields.iter().map(|field| declaration(field, output.id_type)).join(" ");
        let schema = Arc::new(parse_message_type(&format!("message result {{ {columns} }}"))?);
        // Rows are sorted by their first column, if by any, so only its statistics can spare a reader anything.
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_data_page_size_limit(128 << 10)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_column_statistics_enabled(output.fields[0].name.as_str().into(), EnabledStatistics::Chunk);
        let file = std::mem::ManuallyDrop::new(SerializedFileWriter::new(out, schema, Arc::new(properties.build()))?);
        Ok(Writer { file, waiting: Vec::new(), waiting_bytes: 0, group_bytes: buffer_bytes.min(MOST_GROUP_BYTES) })
    }

    pub fn write(&mut self, rows: Columns) -> Result<()> {
        self.waiting_bytes += rows.bytes();
        self.waiting.push(rows);
        if self.waiting_bytes < self.group_bytes { Ok(()) } else { self.write_row_group().map_err(with_io_cause) }
    }

    pub fn finish(mut self) -> Result<()> {
        self.write_row_group().and_then(|()| self.file.finish()).map(drop).map_err(with_io_cause)
    }

    /// Each column is encoded on a thread of its own. The pool's threads are busy making rows, or waiting for this.
    fn write_row_group(&mut self) -> Outcome<()> {
        let (runs, properties) = (&std::mem::take(&mut self.waiting), self.file.properties());
        self.waiting_bytes = 0;
        let chunks: Vec<_> = std::thread::scope(|scope| {
            let start = |(index, column): (usize, &ColumnDescPtr)| {
                let (column, properties) = (column.clone(), properties.clone());
                scope.spawn(move || encode(column, properties, runs.iter().map(|run| &run.0[index])))
            };
            let threads = self.file.schema_descr().columns().iter().enumerate().map(start).collect_vec();
            threads.into_iter().map(|thread| thread.join().expect("no thread panics")).try_collect()
        })?;
        if chunks.iter().all(|(_, chunk)| chunk.rows_written == 0) {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|(bytes, chunk)| group.append_column(&bytes, chunk))?;
        group.close().map(drop)
    }
}

fn encode<'a>(
    column: ColumnDescPtr,
    properties: WriterPropertiesPtr,
    runs: impl Iterator<Item = &'a Leaf>,
) -> Outcome<(Bytes, ColumnCloseResult)> {
    let mut bytes = TrackedWrite::new(Vec::new());
    let mut writer = get_column_writer(column, properties, Box::new(SerializedPageWriter::new(&mut bytes)));
    for Leaf { values, levels } in runs {
        let [definition, repetition] = [0, 1].map(|kind| levels.as_ref().map(|levels| &levels[kind][..]));
        match (&mut writer, values) {
            (ColumnWriter::Int32ColumnWriter(to), Values::Counts(values)) => to.write_batch(values, None, None)?,
            (ColumnWriter::DoubleColumnWriter(to), Values::Numbers(values)) => to.write_batch(values, None, None)?,
            (ColumnWriter::Int64ColumnWriter(to), Values::Integers(values)) => {
                to.write_batch(values, definition, repetition)?
            }
            (ColumnWriter::ByteArrayColumnWriter(to), Values::Strings(names)) => {
                let all = Bytes::copy_from_slice(&names.bytes);
                let strings = (0..names.len() as u32).map(|index| ByteArray::from(all.slice(names.span(index))));
                to.write_batch(&strings.collect_vec(), definition, repetition)?
            }
            _ => unreachable!("a job's rows have the types of its schema"),
        };
    }
    let chunk = writer.close()?;
    Ok((bytes.into_inner()?.into(), chunk))
}

/// A full disk or a closed pipe must stay what it is.
fn with_io_cause(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<io::Error>() {
            Ok(error) => (*error).into(),
            Err(cause) => Error::from_boxed(cause),
        },
        error => error.into(),
    }
}
