//! Hive's partition directories, such as `status=accepted`, as columns that have a name but no number.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::Condition;
use super::value::Value;

/// The name of each partition column of one file, and its value there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Partitions(pub(super) Vec<(String, String)>);

impl Partitions {
    /// Those of the `directories` on a file's path that are partitions.
    pub fn parse<'a>(directories: impl Iterator<Item = &'a str>) -> Partitions {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let pairs = directories.filter_map(|directory| directory.split_once('='));
        Partitions(pairs.map(|(name, value)| (decode(name), decode(value))).collect())
    }

    /// None if `condition` is on no partition column.
    pub fn passes(&self, condition: &Condition) -> Option<anyhow::Result<bool>> {
        self.get(&condition.column).map(|value| condition.to_predicate(false).passes(value))
    }

    pub(super) fn get(&self, column: &str) -> Option<Value<'_>> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(column))?;
        // Hive's and Spark's null, and DuckDB's.
        let is_null = value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL";
        Some(if is_null { Value::Null } else { Value::Text(value.as_bytes()) })
    }
}
