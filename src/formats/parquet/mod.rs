//! Parquet files, as Spark, Hive, DuckDB and PyArrow write them.

mod column;
mod examine;
mod file;
mod read;
mod row_group;
mod schema;

pub(super) use examine::examine;
use file::Table;
pub use read::read;

/// What a file starts with.
pub const MAGIC: &[u8] = b"PAR1\x15";
