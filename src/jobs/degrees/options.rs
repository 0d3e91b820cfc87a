//! The options of `degrees`, on the command line and in the library.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

#[derive(Args, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Degrees {
    /// Where to start; each source gets its own search
    #[arg(long, value_name = "ID", required_unless_present = "from_file", num_args = 1.., allow_negative_numbers = true)]
    pub(super) from: Vec<OsString>,

    /// More sources: an ID a line
    #[arg(long, value_name = "FILE")]
    pub(super) from_file: Vec<PathBuf>,

    /// Only these nodes; the search stops when they are found
    #[arg(long, value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    pub(super) to: Vec<OsString>,

    #[command(flatten)]
    #[serde(flatten)]
    pub(super) options: Options,
}

impl Deref for Degrees {
    type Target = Options;

    fn deref(&self) -> &Options {
        &self.options
    }
}

/// The options of `hoprank degrees`.
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[group(skip)]
#[serde(rename_all = "kebab-case")]
pub struct Options {
    /// The nodes to start from.
    #[arg(skip)]
    #[serde(skip)]
    pub sources: Vec<u32>,

    /// Only these nodes get a row.
    #[arg(skip)]
    #[serde(skip)]
    pub targets: Option<Vec<u32>>,

    /// Search from all sources at once, and give each other node once, under its nearest source
    #[arg(long)]
    pub nearest: bool,

    /// Only the nodes exactly N steps away
    #[arg(long, value_name = "N", conflicts_with = "within", value_parser = clap::value_parser!(u32).range(1..))]
    pub degree: Option<u32>,

    /// The nodes up to N steps away [default: all that can be reached]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub within: Option<u32>,

    /// A path may start or end at a node with more than N links, but not pass through it
    #[arg(long, value_name = "N")]
    pub max_links: Option<u32>,

    /// Follow links only from source to target
    #[arg(long)]
    pub directed: bool,

    /// Add a shortest path to each row, one node a column
    #[arg(long)]
    pub paths: bool,
}
