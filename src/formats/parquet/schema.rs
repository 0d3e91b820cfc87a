//! A file's columns by name, and what each one's type means to us.

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type};
use parquet::schema::types::ColumnDescriptor;

use super::Table;
use crate::formats::bind::names::is_row_index;
use crate::formats::value::NANOS_PER_DAY;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned {
        bits: u8,
    },
    /// An integer that stands for itself over 10 to the `scale`.
    Decimal {
        scale: i32,
    },
    Float,
    Boolean,
    Text,
    Uuid,
    /// A date or a timestamp, and a time of day, in units of so many nanoseconds.
    Instant {
        unit: i128,
    },
    Time {
        unit: i128,
    },
    Other,
}

#[derive(Clone)]
pub struct Field {
    /// Its place among the file's leaf columns.
    pub index: usize,
    pub name: String,
    pub kind: Kind,
    pub is_list: bool,
}

impl Table {
    /// A named pandas index comes first, as pandas shows it.
    pub(super) fn list_fields(&self) -> Vec<Field> {
        let metadata = self.footer.file_metadata();
        let (schema, mut fields) = (metadata.schema_descr(), Vec::new());
        for (index, column) in schema.columns().iter().enumerate() {
            let (parts, mut node, mut depth) = (column.path().parts(), schema.root_schema(), 0);
            // Down to the repeated node, or to the group that is annotated as its list.
            while depth < parts.len()
                && node.get_basic_info().converted_type() != ConvertedType::LIST
                && (depth == 0 || node.get_basic_info().repetition() != Repetition::REPEATED)
                && let Some(child) = node.get_fields().iter().find(|child| child.name() == parts[depth])
            {
                (node, depth) = (child, depth + 1);
            }
            let is_only_leaf =
                || schema.columns().iter().filter(|it| it.path().parts().starts_with(&parts[..depth])).count() == 1;
            let is_list = column.max_rep_level() == 1 && is_only_leaf();
            let kind = if is_list || column.max_rep_level() == 0 { get_kind(column) } else { Kind::Other };
            fields.push(Field {
                index,
                name: parts[..if is_list { depth } else { parts.len() }].join("."),
                kind,
                is_list,
            });
        }
        let pandas = metadata.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "pandas");
        let pandas: serde_json::Value =
            pandas.and_then(|it| serde_json::from_str(it.value.as_ref()?).ok()).unwrap_or_default();
        for level in pandas["index_columns"].as_array().into_iter().flatten().rev() {
            let Some(name) = level.as_str().or(level["name"].as_str()).filter(|name| !is_row_index(name)) else {
                continue;
            };
            // pandas stores a range only as its bounds.
            let range = Field { index: fields.len(), name: name.into(), kind: Kind::Other, is_list: false };
            let field = fields.iter().position(|field| field.name == name).map_or(range, |at| fields.remove(at));
            fields.insert(0, field);
        }
        fields
    }
}

fn get_kind(column: &ColumnDescriptor) -> Kind {
    let nanos = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1,
    };
    // Older writers give only the converted type.
    match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(LogicalType::Timestamp(of)), ..) => Kind::Instant { unit: nanos(&of.unit) },
        (Some(LogicalType::Time(of)), ..) => Kind::Time { unit: nanos(&of.unit) },
        (Some(LogicalType::Uuid), ..) => Kind::Uuid,
        (_, ConvertedType::TIMESTAMP_MILLIS, _) => Kind::Instant { unit: 1_000_000 },
        (_, ConvertedType::TIMESTAMP_MICROS, _) => Kind::Instant { unit: 1000 },
        (_, ConvertedType::TIME_MILLIS, _) => Kind::Time { unit: 1_000_000 },
        (_, ConvertedType::TIME_MICROS, _) => Kind::Time { unit: 1000 },
        (_, ConvertedType::DATE, _) => Kind::Instant { unit: NANOS_PER_DAY },
        (_, ConvertedType::DECIMAL, Type::INT32 | Type::INT64) if column.type_scale() == 0 => Kind::Signed,
        (_, ConvertedType::DECIMAL, _) if column.type_precision() <= 38 => Kind::Decimal { scale: column.type_scale() },
        (_, ConvertedType::DECIMAL, _) | (.., Type::FIXED_LEN_BYTE_ARRAY) => Kind::Other,
        (_, ConvertedType::UINT_32, _) => Kind::Unsigned { bits: 32 },
        (_, ConvertedType::UINT_64, _) => Kind::Unsigned { bits: 64 },
        (.., Type::INT32 | Type::INT64) => Kind::Signed,
        (.., Type::INT96) => Kind::Instant { unit: 1 },
        (.., Type::FLOAT | Type::DOUBLE) => Kind::Float,
        (.., Type::BOOLEAN) => Kind::Boolean,
        (.., Type::BYTE_ARRAY) => Kind::Text,
    }
}

impl Kind {
    pub fn can_be_ids(self) -> bool {
        matches!(self, Kind::Signed | Kind::Unsigned { .. } | Kind::Decimal { scale: 0 } | Kind::Text | Kind::Uuid)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Kind::Signed | Kind::Unsigned { .. } | Kind::Decimal { scale: 0 } => "integers",
            Kind::Decimal { .. } => "decimals",
            Kind::Float => "floats",
            Kind::Boolean => "true or false",
            Kind::Text => "strings",
            Kind::Uuid => "UUIDs",
            Kind::Instant { .. } => "dates or timestamps",
            Kind::Time { .. } => "times of day",
            Kind::Other => "nested or binary values",
        }
    }
}
