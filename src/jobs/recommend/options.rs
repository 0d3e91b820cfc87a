//! The command lines of `recommend` and `evaluate`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use crate::jobs::top_count;
use crate::kernels::recommend::Score;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScoreName {
    /// The number of mutual friends
    Mutual,
    /// Mutual friends over all the friends of either
    Jaccard,
    /// The sum of 1 / ln(friends) over the mutual friends
    AdamicAdar,
    /// The sum of 1 / friends over the mutual friends
    ResourceAllocation,
    /// Three steps out: the friends of the accounts nearest to the user
    Walk,
}

/// How many nearest nodes the walk goes through, unless `--via` says.
const USUAL_VIA: u32 = 100;

impl Rules {
    pub fn via(&self) -> usize {
        self.via.unwrap_or(USUAL_VIA) as usize
    }

    pub fn score(&self, name: ScoreName) -> Score {
        match name {
            ScoreName::Mutual => Score::Mutual,
            ScoreName::Jaccard => Score::Jaccard,
            ScoreName::AdamicAdar => Score::AdamicAdar,
            ScoreName::ResourceAllocation => Score::ResourceAllocation,
            ScoreName::Walk => Score::Walk { via: self.via() },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fill {
    /// The accounts with most friends, at score 0
    Popular,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bipartite {
    /// Suggest items to each user, by the walk
    Items,
    /// Give each item the items that share most users with it
    Similar,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Follows {
    /// A line is a friendship
    Friends,
    /// A line is "a follows b", and friends are those who follow each other
    Mutual,
    /// A line is "a follows b", and the suggestions are whom your followees follow
    Directed,
}

// Who may be suggested to whom. `recommend` and `evaluate` share these.
#[derive(Args, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Rules {
    /// Suggestions for each user, or `all`
    #[arg(long, value_name = "K", default_value = "10", value_parser = top_count)]
    pub top: usize,

    /// Suggest only those with at least N mutual friends
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub min_mutual: u32,

    /// Compute for these users only: an ID a line
    #[arg(long, value_name = "FILE")]
    pub users: Vec<PathBuf>,

    /// Pairs never to suggest to each other, and single IDs never to suggest to anyone
    #[arg(long, value_name = "FILE")]
    pub exclude: Vec<PathBuf>,

    /// Suggestions never to make again: a user and a candidate a row, such as an earlier result
    #[arg(long, value_name = "FILE")]
    pub shown: Vec<PathBuf>,

    /// The walk goes through each user's N nearest accounts [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub via: Option<u32>,

    /// What a line means
    #[arg(long, default_value = "friends")]
    pub follows: Follows,
}

#[derive(Args, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Recommend {
    /// What ranks the candidates
    #[arg(long, default_value = "mutual", default_value_if("bipartite", "items", "walk"))]
    pub score: ScoreName,

    /// Add up to N mutual friends to each row, in ID order
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub explain: usize,

    /// Top each list up to K, also for users who are not in the graph
    #[arg(long, value_name = "WITH")]
    pub fill: Option<Fill>,

    /// A row is a user and an item, which are different nodes even where their IDs are the same
    #[arg(long, value_name = "RESULT", conflicts_with = "follows")]
    pub bipartite: Option<Bipartite>,

    #[command(flatten)]
    #[serde(flatten)]
    pub rules: Rules,

    #[arg(skip)]
    pub trial: Option<Trial>,
}

#[derive(Args, Serialize, Deserialize)]
pub struct Evaluate {
    #[command(flatten)]
    trial: Trial,

    #[command(flatten)]
    rules: Rules,
}

impl From<Evaluate> for Recommend {
    fn from(Evaluate { trial, rules }: Evaluate) -> Recommend {
        Recommend { score: ScoreName::Mutual, explain: 0, fill: None, bipartite: None, rules, trial: Some(trial) }
    }
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct Trial {
    /// The share of the friendships to hide
    #[arg(long, value_name = "SHARE", default_value_t = 0.1, value_parser = share)]
    pub hide: f64,

    /// Picks which ones
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,

    /// Hide nothing, and find these links instead, such as next month's
    #[arg(long, value_name = "FILE", conflicts_with_all = ["hide", "seed"])]
    pub test: Vec<PathBuf>,
}

fn share(text: &str) -> Result<f64> {
    let share = text.parse()?;
    ensure!(share > 0.0 && share < 1.0, "expected a share between 0 and 1");
    Ok(share)
}
