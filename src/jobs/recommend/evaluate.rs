//! `hoprank evaluate`: counts how many friendships each score finds that the graph does not show it.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::options::{ScoreName, Trial};
use crate::formats::rows::{Column, Rows};
use crate::graph::{Csr, Names};
use crate::kernels::recommend::Suggestions;
use crate::rounds::counters::{Counter, Counters, Totals};

pub const TESTED_USERS: Counter = Counter("TestedUsers");
pub const SOUGHT_LINKS: Counter = Counter("HiddenFriends");
/// Series, by score.
const HITS: Counter = Counter("Hits");
const SERVED: Counter = Counter("ServedByScore");

/// Every score, and the most popular accounts.
pub const SCORES: usize = 6;

impl Trial {
    pub(super) fn is_hiding(&self) -> bool {
        self.test.is_empty() && self.hide > 0.0
    }

    /// Whether the tie between two names with these hashes is hidden. It depends on them alone, so all blocks agree.
    pub(super) fn hides(&self, mut ends: [u64; 2], directed: bool) -> bool {
        if !directed {
            ends.sort_unstable();
        }
        (xxh3_64_with_seed(bytemuck::bytes_of(&ends), self.seed) as f64) < self.hide * u64::MAX as f64
    }

    /// By user, the friends to find: those `hidden`, or those `tested` that are not linked already. Keeps only the `users`
    /// who have some.
    pub(super) fn sought(
        &self,
        hidden: Csr,
        tested: &Csr,
        is_linked: impl Fn(u32, u32) -> bool,
        users: &mut Vec<u32>,
    ) -> Csr {
        let sought = if self.is_hiding() { hidden } else { tested.filter(|user, other| !is_linked(user, other)) };
        users.retain(|&user| !sought.get_or_empty(user).is_empty());
        sought
    }

    /// Each score's name, precision at `top`, and recall.
    pub(super) fn table(&self, top: usize, totals: &Totals) -> Result<(Rows, Names)> {
        let why = match self.test[..] {
            [] => "no friendship was hidden; raise --hide",
            _ => "--test has no new link between two nodes of the graph",
        };
        ensure!(totals.get(TESTED_USERS) > 0, why);
        let all = outcomes(top, totals);
        let shares = |share: fn(&Outcome) -> f64| Column::Shares(all.iter().map(share).collect());
        let columns =
            vec![Column::Nodes((0..SCORES as u32).collect()), shares(|it| it.precision), shares(|it| it.recall)];
        Ok((Rows { columns }, all.iter().map(|outcome| &outcome.score).collect()))
    }
}

pub fn count_sought(counters: &Counters, users: &[u32], sought: &Csr) {
    counters.add(TESTED_USERS, users.len());
    counters.add(SOUGHT_LINKS, users.iter().map(|&user| sought.get(user).len()).sum());
}

/// Counts the `sought` friends among what the score with this `index` has `found`. Its lists start at `first_user`.
pub fn count_hits(counters: &Counters, index: usize, found: &Suggestions, sought: &Csr, first_user: u32) {
    let hits = |(place, user): (u32, &u32)| {
        let sought = sought.get(user - first_user);
        found.candidates.get(place).iter().filter(|candidate| sought.binary_search(candidate).is_ok()).count()
    };
    counters.add_at(HITS, index, (0..).zip(&found.users).map(hits).sum());
    counters.add_at(SERVED, index, found.candidates.lengths().filter(|&rows| rows > 0).count());
}

/// How one score did.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub score: String,
    pub precision: f64,
    pub recall: f64,
    /// The share of the tested users who got any suggestion.
    pub coverage: f64,
}

pub fn outcomes(top: usize, totals: &Totals) -> Vec<Outcome> {
    let (users, sought) = (totals.get(TESTED_USERS) as f64, totals.get(SOUGHT_LINKS) as f64);
    let names = ScoreName::value_variants().iter().filter_map(ScoreName::to_possible_value);
    let outcome = |(index, score)| {
        let (hits, served) = (totals.at(HITS, index) as f64, totals.at(SERVED, index) as f64);
        Outcome { score, precision: hits / (users * top as f64), recall: hits / sought, coverage: served / users }
    };
    names.map(|name| name.get_name().into()).chain(["popular".into()]).enumerate().map(outcome).collect()
}
