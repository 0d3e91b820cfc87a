//! The jobs as functions of a graph in memory: [`recommend::run`], [`recommend::evaluate`], [`degrees::run`] and
//! [`pagerank::run`].
//!
//! Each takes a graph, its options, a [`Context`] and a [`RowSink`]. Options name nodes by number: see
//! [`Graph::node`](crate::graph::Graph::node). Results equal the command line's, whose option names some errors use.

// This is the one registry that names the jobs. In a job's directory, `bare` has the stages at node grain, `one_block`
// solves a whole graph, and `blocks` has the stages over stored sub-graphs.
mod bare;
mod context;
pub mod degrees;
pub mod pagerank;
pub mod recommend;

use anyhow::{Context as _, Result};
use clap::{CommandFactory, Subcommand};
pub use context::{Context, RowSink, Stats};
use serde::{Deserialize, Serialize};

use crate::rounds::job::{Job, Script};

#[derive(Subcommand, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AnyJob {
    /// Suggest friends: user, candidate, score
    ///
    /// Rows are by user in ID order, best first. One block takes about 21 bytes for each friendship.
    #[command(after_help = "Examples:
  hoprank recommend friends.csv
  hoprank recommend friends.csv --score adamic-adar --explain 3 --exclude blocked.csv -o suggestions.tsv
  hoprank recommend friends.csv --score walk --fill popular --shown last-week.parquet -o this-week.parquet
  hoprank recommend purchases.csv --bipartite similar
  hoprank recommend hdfs:///data/follows --follows mutual --engine hadoop -o hdfs:///data/suggestions")]
    Recommend(recommend::Recommend),

    /// Find who is N steps away: source, node, degree
    ///
    /// Rows are by source, then degree, then node. One block takes about 21 bytes for each friendship.
    #[command(after_help = "Examples:
  hoprank degrees friends.csv --from ann --degree 2
  hoprank degrees links.tsv --from home about --directed --within 3 --paths
  hoprank degrees friends.csv --from ann --to zoe --paths --max-links 1000
  hoprank degrees payments.parquet --from-file flagged.txt --nearest --within 3")]
    // After --from, a file's name would be taken for one more ID.
    #[command(override_usage = "hoprank degrees <INPUT>... <--from <ID>...|--from-file <FILE>> [OPTIONS]")]
    Degrees(degrees::Degrees),

    /// Rank nodes by PageRank: node, rank
    ///
    /// Rows are highest first, and the ranks sum to 1. One block takes about 11 bytes a link and 190 a node.
    #[command(after_help = "Examples:
  hoprank pagerank links.tsv --top 20
  hoprank pagerank links.tsv --warm-start yesterday.tsv -o today.tsv --report today.html
  hoprank pagerank crawl/ --memory 2G --work-dir /scratch/ranks --resume -o ranks.tsv")]
    Pagerank(pagerank::PageRank),

    /// Compare the scores on your graph: score, precision, recall
    ///
    /// Hides some friendships, recommends from the rest, and counts how many each score finds in its top K.
    #[command(after_help = "Example:\n  hoprank evaluate friends.csv --hide 0.2 --top 5")]
    Evaluate(recommend::Evaluate),
}

impl AnyJob {
    pub fn into_job(self) -> Box<dyn Job> {
        match self {
            AnyJob::Recommend(job) => Box::new(job),
            AnyJob::Degrees(job) => Box::new(job),
            AnyJob::Pagerank(job) => Box::new(job),
            AnyJob::Evaluate(job) => Box::new(recommend::Recommend::from(job)),
        }
    }
}

pub(crate) const SCRIPTS: [Script; 3] = [recommend::SCRIPT, degrees::SCRIPT, pagerank::SCRIPT];

/// The command lines of the bare stages.
pub(crate) fn bare_commands() -> Vec<clap::Command> {
    vec![
        recommend::bare::Map1::command(),
        recommend::bare::Reduce1::command(),
        recommend::bare::Reduce2::command(),
        degrees::bare::Map::command(),
        degrees::bare::Reduce::command(),
        pagerank::bare::Init::command(),
        pagerank::bare::Map::command(),
        pagerank::bare::Combine::command(),
        pagerank::bare::Reduce::command(),
    ]
}

/// Parses the value of a `--top`.
fn top_count(text: &str) -> Result<usize> {
    if text == "all" {
        return Ok(usize::MAX);
    }
    text.parse().ok().filter(|&count| count > 0).context("expected a number above 0, or `all`")
}
