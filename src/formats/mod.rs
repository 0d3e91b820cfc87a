//! Files to batches of links, and typed rows to files. It knows no job, plan or engine.
//!
//! Every table, be it the graph or a side file, takes three steps. `text` and `parquet` *decode* it into columns, `bind`
//! gives the table's role its columns, and `convert` turns their cells into IDs and numbers.

mod batch;
mod bind;
mod codecs;
mod convert;
mod examine;
mod filter;
mod id_type;
mod input;
pub mod lines;
mod open;
mod options;
pub mod output;
mod parquet;
mod partitions;
pub mod rows;
pub mod shared_layouts;
mod text;
mod value;

pub use batch::{Batch, Role};
pub use examine::{Examined, Listed, examine};
pub use filter::Condition;
pub use id_type::IdType;
use input::{Decoder, Layout};
pub use input::{Input, Piped, ReadOptions, Share, Tally, check_declared_entries, read, refuse_foreign};
pub use open::{Packing, Stream, concatenate, decode, files_under, is_hidden, spool, transport_error};
pub use options::{Content, Format, InputOptions, NodeKind, TableSpec, parse_delimiter};
pub use partitions::Partitions;
pub use text::{Separator, read_piped};
