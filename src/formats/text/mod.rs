//! Decodes text files as people save them: delimited rows, adjacency lists and JSON Lines.
//!
//! [`sniff`] looks at the head of a file once and fixes its [`Layout`]. After that every line is read by the same
//! rules wherever it stands, so the file can be cut anywhere: into chunks for threads, or into splits for Hadoop.

mod chunks;
mod excerpts;
mod fields;
pub(super) mod files;
mod head;
mod joiner;
mod json;
mod layout;
mod line;
mod parse;
mod read;
mod scan;
pub mod sniff;

pub use chunks::{Chunks, Fault};
pub use fields::{Separator, split_csv};
pub use layout::Layout;
pub use read::read_piped;
pub(super) use read::{open, open_split, read};
