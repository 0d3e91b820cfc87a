//! What a table is for, and the options that say how to read it. The launcher and the bare mappers share them.

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::Condition;
use super::text::Separator;

/// What a row holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Content {
    #[default]
    Edges,
    Ids,
    ExcludedIds,
    ExcludedIdsOrPairs,
    ExcludedPairs,
    IdsWithOptionalWeight,
    IdsWithNumber,
    IdsWithName,
}

impl Content {
    pub(super) fn has_numbers(self) -> bool {
        matches!(self, Content::IdsWithOptionalWeight | Content::IdsWithNumber)
    }

    pub(super) fn has_pairs(self) -> bool {
        matches!(self, Content::Edges | Content::ExcludedIdsOrPairs | Content::ExcludedPairs)
    }

    /// A row that is misread would then fail to keep something out of the result, and nobody would notice.
    pub(super) fn is_exclusion(self) -> bool {
        matches!(self, Content::ExcludedIds | Content::ExcludedIdsOrPairs | Content::ExcludedPairs)
    }
}

/// Which nodes of a bipartite graph an ID refers to. They are in the order of the graph's columns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum NodeKind {
    User,
    Item,
}

/// How to read the graph, or the argument of one side-file option.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TableSpec {
    pub content: Content,
    pub options: InputOptions,
    pub conditions: Vec<Condition>,
    pub weight_column: Option<String>,
    /// In a bipartite graph, the kinds of the two IDs of a pair. A single ID is of the second kind.
    pub node_kinds: Option<[NodeKind; 2]>,
    /// The format of rows that could be either.
    pub default_format: Option<Format>,
    pub is_side_file: bool,
    /// `--side-allow-unmatched`.
    pub allows_unmatched: bool,
}

impl TableSpec {
    /// The spelling for this table of the option with this `name`.
    pub(super) fn format_option(&self, name: &str) -> String {
        format!("--{}{name}", if self.is_side_file { "side-" } else { "" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// One link a row: a source, a target, and perhaps other columns
    Edges,
    /// One node a row, followed by its targets
    Adjacency,
}

#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[command(next_help_heading = "Input (detected unless given)")]
#[serde(rename_all = "kebab-case")]
pub struct InputOptions {
    /// What a row holds
    #[arg(long)]
    pub format: Option<Format>,

    /// What separates fields: tab, space (any run of blanks), control-a, or the text itself
    #[arg(long, value_name = "TEXT", value_parser = parse_delimiter, allow_hyphen_values = true)]
    pub delimiter: Option<Separator>,

    /// The first row names the columns
    #[arg(long, overrides_with = "no_header")]
    pub header: bool,

    /// The first row is data
    #[arg(long)]
    pub no_header: bool,

    /// The two ID columns, by name or by number from 1
    #[arg(long, value_name = "SOURCE,TARGET", value_parser = parse_column_pair)]
    pub columns: Option<Box<[String]>>,

    /// Ignore the first N lines of each file
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub skip_lines: usize,

    /// Exactly the lines that start with one of these characters are comments; '' for none
    #[arg(long, value_name = "CHARS", value_parser = parse_markers)]
    pub comments: Option<String>,

    /// Double quotes are part of the IDs
    #[arg(long)]
    pub no_quotes: bool,

    /// Any text is an ID, even NULL, a word among integers, or half a bracket
    #[arg(long)]
    pub any_ids: bool,

    /// Count bad lines and go on, instead of stopping at the first
    #[arg(long)]
    pub skip_bad_lines: bool,
}

pub fn parse_delimiter(text: &str) -> Result<Separator> {
    Ok(match text {
        "space" | " " => Separator::Blanks,
        "tab" | "\\t" => Separator::Text("\t".into()),
        "control-a" | "\\001" | "\\x01" => Separator::Text("\x01".into()),
        "comma" => Separator::Text(",".into()),
        "semicolon" => Separator::Text(";".into()),
        "pipe" => Separator::Text("|".into()),
        _ if text.is_empty() || text.contains(['\n', '\r', '"']) => bail!("it cannot be empty, a quote or a line end"),
        _ => Separator::Text(text.into()),
    })
}

fn parse_column_pair(text: &str) -> Result<Box<[String]>> {
    let columns: Box<[String]> = text.split(',').map(|name| name.trim().into()).collect();
    ensure!(columns.len() == 2 && !columns.contains(&String::new()), "expected two columns, as in buyer,seller or 2,3");
    Ok(columns)
}

fn parse_markers(text: &str) -> Result<String> {
    ensure!(text.bytes().all(|byte| byte.is_ascii_punctuation()), "expected punctuation, such as '#%'");
    Ok(text.into())
}
