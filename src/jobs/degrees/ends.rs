//! The sources and targets among a block's own nodes.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::Degrees;
use crate::formats::Role;
use crate::graph::ids::{self, quoted};
use crate::rounds::counters::{Counter, Totals};
use crate::rounds::side_data::{OwnNodes, SideData};

pub const SOURCES_FILE: Role = Role::Side(0);

pub const SOURCES: Counter = Counter("Sources");
pub const UNKNOWN_SOURCES: Counter = Counter("UnknownSources");
pub const KNOWN_TARGETS: Counter = Counter("KnownTargets");
const SOURCES_THAT_ARE_TARGETS: Counter = Counter("SourceTargets");

/// A search's number has six hexadecimal digits.
const MAX_SEARCHES: u64 = 1 << 24;

/// Both sorted.
pub struct Ends {
    pub sources: Vec<u32>,
    pub targets: Vec<u32>,
}
crate::packed!(Ends { sources, targets });

/// In ID order, each once.
pub fn distinct(ids: &[OsString]) -> Vec<&[u8]> {
    ids.iter().map(|id| id.as_encoded_bytes()).sorted_by(|a, b| ids::order(a, b)).dedup().collect()
}

impl Degrees {
    pub(super) fn own_ends(&self, side: &SideData, own: &OwnNodes) -> Result<Ends> {
        let listed = side.singles(SOURCES_FILE, own);
        let mut sources = listed.nodes();
        for id in distinct(&self.from).into_iter().filter(|id| own.would_own(id)) {
            sources.push(own.find(id).with_context(|| format!("the source {} is not in the graph", quoted(id)))?);
        }
        sources.sort_unstable();
        sources.dedup();
        let targets = distinct(&self.to).into_iter().filter_map(|id| own.find(id)).collect_vec();
        SOURCES.add(sources.len());
        UNKNOWN_SOURCES.add(listed.unknown.count());
        KNOWN_TARGETS.add(targets.len());
        SOURCES_THAT_ARE_TARGETS.add(targets.iter().filter(|target| sources.binary_search(target).is_ok()).count());
        Ok(Ends { sources, targets })
    }

    /// Checks the whole graph's count of sources.
    pub(super) fn check_sources(&self, totals: &Totals) -> Result<()> {
        ensure!(totals.get(SOURCES) > 0, "--from-file: none of these sources is in the graph");
        ensure!(
            self.searches(totals) <= MAX_SEARCHES,
            "the limit is 2^24 searches; pass --nearest for one from all sources"
        );
        Ok(())
    }

    pub(super) fn searches(&self, totals: &Totals) -> u64 {
        if self.nearest { 1 } else { totals.get(SOURCES) }
    }

    /// How many rows there are if every search reaches so many `targets`.
    pub(super) fn possible_rows(&self, targets: u64, totals: &Totals) -> u64 {
        self.searches(totals) * targets - totals.get(SOURCES_THAT_ARE_TARGETS)
    }
}
