//! The options that narrow or label any job's graph.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use crate::formats::{Condition, Content, NodeKind, Role};
use crate::rounds::job::SideFiles;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Choosing links")]
pub struct TableOptions {
    /// Keep only the rows that pass, such as 'status=accepted' or 'day>=2027-01-01'; a column may be a partition folder
    #[arg(long = "where", value_name = "CONDITION")]
    #[serde(rename = "where")]
    pub conditions: Vec<Condition>,

    /// Turn every link round
    #[arg(long)]
    pub reverse: bool,

    /// Remove these nodes and their links: an ID a line
    #[arg(long, value_name = "FILE")]
    pub without: Vec<PathBuf>,

    /// Print names in place of IDs: an ID and a name a row
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub names: Vec<PathBuf>,
}

impl TableOptions {
    pub fn side_files(&self, has_two_kinds: bool) -> [SideFiles<'_>; 2] {
        let names = SideFiles::new("names", Role::Names, Content::IdsWithName, &self.names);
        [
            SideFiles::new("without", Role::Removed, Content::ExcludedIds, &self.without),
            SideFiles { node_kinds: has_two_kinds.then_some([NodeKind::Item; 2]), ..names },
        ]
    }
}
