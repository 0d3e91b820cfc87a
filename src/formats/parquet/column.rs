//! Decodes one column of a row group, some rows at a time.

use anyhow::{Result, ensure};
use parquet::column::reader::{ColumnReader as TypedReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{AsBytes, ByteArray, DataType, FixedLenByteArray, Int96};
use parquet::errors::Result as Outcome;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::Table;
use super::file::{damaged, guarded};
use super::schema::{Field, Kind};
use crate::formats::Batch;
use crate::formats::filter::Predicate;
use crate::formats::value::{NANOS_PER_DAY, Number, Value};
use crate::graph::ids::Token;

/// A type in which Parquet stores values.
trait Physical: Sized {
    fn value(&self, kind: Kind) -> Value<'_>;

    /// Adds `values` to `tokens`, up to the first that is no good ID.
    fn tokens(_values: &[Self], _kind: Kind, _batch: &mut Batch, _tokens: &mut Vec<Token>) {}

    /// What it takes once it is in a batch.
    fn batch_bytes(_values: &[Self]) -> usize {
        0
    }
}

#[inline(always)]
fn integer(value: i128, kind: Kind) -> Value<'static> {
    match kind {
        Kind::Unsigned { bits } => Value::Number(Number::Integer(value & ((1 << bits) - 1))),
        Kind::Instant { unit } => Value::Time(value * unit),
        Kind::Time { unit } => Value::TimeOfDay(value * unit),
        Kind::Decimal { scale } if scale != 0 => Value::Number(Number::from_decimal(value, scale)),
        _ => Value::Number(Number::Integer(value)),
    }
}

/// Sorted tables repeat a source on row after row, and those rows share a token.
#[inline(always)]
fn add_tokens<T: PartialEq>(values: &[T], tokens: &mut Vec<Token>, mut token: impl FnMut(&T) -> Option<Token>) {
    for run in values.chunk_by(PartialEq::eq) {
        let Some(token) = token(&run[0]) else { return };
        tokens.extend(std::iter::repeat_n(token, run.len()));
    }
}

macro_rules! physical_integers {
    ($($integer:ty),+) => {$(
        impl Physical for $integer {
            #[inline]
            fn value(&self, kind: Kind) -> Value<'_> {
                integer((*self).into(), kind)
            }

            fn tokens(values: &[Self], kind: Kind, batch: &mut Batch, tokens: &mut Vec<Token>) {
                if values.iter().fold(0, |bits, value| bits | value) >> 31 == 0 {
                    return tokens.extend(values.iter().map(|&value| value as Token));
                }
                add_tokens(values, tokens, |value| match value.value(kind) {
                    Value::Number(Number::Integer(id)) => Some(batch.integer(id)),
                    _ => None,
                });
            }
        }
    )+};
}
physical_integers!(i32, i64);

macro_rules! physical_scalars {
    ($($scalar:ty: $convert:expr),+) => {$(
        impl Physical for $scalar {
            fn value(&self, _: Kind) -> Value<'_> {
                $convert(*self)
            }
        }
    )+};
}
physical_scalars!(bool: Value::Boolean, f32: |it| Value::Number(Number::Single(it)), f64: |it| Value::Number(Number::Double(it)));

/// Hive's and Spark's timestamp: the nanoseconds since midnight, and the Julian day.
impl Physical for Int96 {
    fn value(&self, kind: Kind) -> Value<'_> {
        const DAY_OF_1970: i128 = 2_440_588;
        let [low, high, day] = [0, 1, 2].map(|word| i128::from(self.data()[word]));
        integer((day - DAY_OF_1970) * NANOS_PER_DAY + (high << 32 | low), kind)
    }
}

impl Physical for ByteArray {
    #[inline]
    fn value(&self, kind: Kind) -> Value<'_> {
        let bytes = self.as_bytes();
        if !matches!(kind, Kind::Decimal { .. }) {
            return Value::Text(bytes);
        }
        let sign = -i128::from(bytes.first().is_some_and(|&first| first >= 0x80));
        integer(bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte)), kind)
    }

    fn tokens(values: &[Self], kind: Kind, batch: &mut Batch, tokens: &mut Vec<Token>) {
        if kind == Kind::Text {
            // They may lie anywhere in a large dictionary, and this way their cache misses overlap.
            let ends = values.iter().filter_map(|value| Some(value.data().first()? ^ value.data().last()?));
            std::hint::black_box(ends.fold(0, |a, b| a ^ b));
            add_tokens(values, tokens, |value| batch.text(value.data()).ok().filter(|_| !value.is_empty()));
        }
    }

    fn batch_bytes(values: &[Self]) -> usize {
        values.iter().map(|value| size_of::<Self>() + value.len()).sum()
    }
}

impl Physical for FixedLenByteArray {
    fn value(&self, kind: Kind) -> Value<'_> {
        ByteArray::value(self, kind)
    }
}

/// A column's reader and the values that it has just read, whatever their type. Nulls are not among them.
trait Decoder: Send {
    /// Returns how many rows there were.
    fn read(&mut self, rows: usize, levels: &mut Levels) -> Outcome<usize>;
    fn skip(&mut self, rows: usize) -> Outcome<usize>;
    fn count(&self) -> usize;
    fn value(&self, index: usize, kind: Kind) -> Value<'_>;
    fn tokens(&self, kind: Kind, batch: &mut Batch, tokens: &mut Vec<Token>);
    fn batch_bytes(&self) -> usize;
}

impl<T: DataType<T: Physical>> Decoder for (ColumnReaderImpl<T>, Vec<T::T>) {
    fn read(&mut self, rows: usize, levels: &mut Levels) -> Outcome<usize> {
        self.1.clear();
        Ok(self.0.read_records(rows, Some(&mut levels.definition), Some(&mut levels.repetition), &mut self.1)?.0)
    }

    fn skip(&mut self, rows: usize) -> Outcome<usize> {
        self.0.skip_records(rows)
    }

    fn count(&self) -> usize {
        self.1.len()
    }

    fn value(&self, index: usize, kind: Kind) -> Value<'_> {
        self.1.get(index).map_or(Value::Null, |value| value.value(kind))
    }

    fn tokens(&self, kind: Kind, batch: &mut Batch, tokens: &mut Vec<Token>) {
        Physical::tokens(&self.1, kind, batch, tokens);
    }

    fn batch_bytes(&self) -> usize {
        8 * self.1.len() + Physical::batch_bytes(&self.1)
    }
}

/// How Parquet marks nulls, and where lists end. Each is empty for a column that can have none.
#[derive(Default)]
struct Levels {
    definition: Vec<i16>,
    repetition: Vec<i16>,
}

pub struct ColumnReader {
    pub field: Field,
    decoder: Box<dyn Decoder>,
    levels: Levels,
    /// The definition level of a value, and the least of a list that has an item.
    value_level: i16,
    item_level: i16,
    /// The text of the UUIDs that were just read.
    uuids: Vec<[u8; uuid::fmt::Hyphenated::LENGTH]>,
}

impl ColumnReader {
    pub fn open(table: &Table, row_group: usize, field: &Field) -> Result<Self> {
        fn boxed<T: DataType<T: Physical>>(reader: ColumnReaderImpl<T>) -> Box<dyn Decoder> {
            Box::new((reader, Vec::new()))
        }
        let description = table.footer.file_metadata().schema_descr().column(field.index);
        let (value_level, item_level) = (description.max_def_level(), description.repeated_ancestor_def_level());
        let decoder = match get_column_reader(description, table.pages(row_group, field.index)?) {
            TypedReader::BoolColumnReader(reader) => boxed(reader),
            TypedReader::Int32ColumnReader(reader) => boxed(reader),
            TypedReader::Int64ColumnReader(reader) => boxed(reader),
            TypedReader::Int96ColumnReader(reader) => boxed(reader),
            TypedReader::FloatColumnReader(reader) => boxed(reader),
            TypedReader::DoubleColumnReader(reader) => boxed(reader),
            TypedReader::ByteArrayColumnReader(reader) => boxed(reader),
            TypedReader::FixedLenByteArrayColumnReader(reader) => boxed(reader),
        };
        Ok(Self { field: field.clone(), decoder, levels: Levels::default(), value_level, item_level, uuids: vec![] })
    }

    /// Decodes the next `rows`, which the footer has promised.
    pub fn read(&mut self, rows: usize) -> Result<()> {
        self.levels.definition.clear();
        self.levels.repetition.clear();
        let read = guarded(|| self.decoder.read(rows, &mut self.levels))?;
        ensure!(read == rows, damaged("a column has fewer rows than its footer declares"));
        self.uuids.clear();
        for index in (0..self.decoder.count()).take_while(|_| self.field.kind == Kind::Uuid) {
            let (Value::Text(bytes), mut text) = (self.decoder.value(index, Kind::Uuid), [0; _]) else { break };
            uuid::Uuid::from_slice(bytes).map_err(damaged)?.hyphenated().encode_lower(&mut text);
            self.uuids.push(text);
        }
        Ok(())
    }

    pub fn skip(&mut self, rows: usize) -> Result<()> {
        guarded(|| self.decoder.skip(rows)).map(drop)
    }

    pub fn batch_bytes(&self) -> usize {
        self.decoder.batch_bytes() + size_of_val(&self.uuids[..])
    }

    /// Replaces `tokens` with the rows just read, if each is one good ID.
    pub fn tokens(&self, rows: usize, batch: &mut Batch, tokens: &mut Vec<Token>) -> bool {
        tokens.clear();
        if !self.field.is_list && self.decoder.count() == rows {
            self.decoder.tokens(self.field.kind, batch, tokens);
        }
        tokens.len() == rows
    }

    /// The values just read, without the nulls.
    pub fn list_values(&self) -> impl Iterator<Item = Value<'_>> {
        (0..self.decoder.count()).map(|index| self.get_value(index))
    }

    #[inline]
    fn get_value(&self, index: usize) -> Value<'_> {
        self.uuids.get(index).map_or_else(|| self.decoder.value(index, self.field.kind), |text| Value::Text(text))
    }

    pub fn cells(&self) -> Cells<'_> {
        Cells { column: self, level: 0, value: 0 }
    }
}

/// Walks the rows that a column has just read.
pub struct Cells<'a> {
    column: &'a ColumnReader,
    level: usize,
    value: usize,
}

impl<'a> Cells<'a> {
    /// The next row of a plain column, or the next item of a list.
    #[inline]
    pub fn next_value(&mut self) -> Value<'a> {
        let ColumnReader { levels, value_level, .. } = self.column;
        self.level += 1;
        if levels.definition.get(self.level - 1).is_some_and(|level| level < value_level) {
            return Value::Null;
        }
        self.value += 1;
        self.column.get_value(self.value - 1)
    }

    /// Begins the next list, and returns how many values it has.
    #[inline]
    pub fn next_length(&mut self) -> usize {
        let ColumnReader { levels, item_level, .. } = self.column;
        if levels.definition.get(self.level).is_none_or(|level| level < item_level) {
            self.level += 1;
            return 0;
        }
        1 + levels.repetition.iter().skip(self.level + 1).take_while(|&&level| level > 0).count()
    }
}

/// Whether a column chunk's `statistics` show that none of its rows passes `test`.
pub fn is_ruled_out(statistics: &Statistics, kind: Kind, test: &Predicate) -> bool {
    fn by_bounds<T: Physical>(of: &ValueStatistics<T>, kind: Kind, test: &Predicate) -> bool {
        of.min_opt().zip(of.max_opt()).is_some_and(|(least, most)| test.rules_out(least.value(kind), most.value(kind)))
    }
    // Early writers compared everything as signed.
    let is_signed = !matches!(kind, Kind::Unsigned { .. } | Kind::Text);
    match statistics {
        _ if statistics.is_min_max_deprecated() && !is_signed => false,
        Statistics::Boolean(of) => by_bounds(of, kind, test),
        Statistics::Int32(of) => by_bounds(of, kind, test),
        Statistics::Int64(of) => by_bounds(of, kind, test),
        Statistics::Float(of) => by_bounds(of, kind, test),
        Statistics::Double(of) => by_bounds(of, kind, test),
        Statistics::ByteArray(of) if kind == Kind::Text => by_bounds(of, kind, test),
        _ => false,
    }
}
