//! The rows of side files that reached a block, and their match with its nodes.

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::counters;
use super::partition::Partition;
use super::plan::Plan;
use crate::base::compensated_sum::sum_compensated;
use crate::formats::{Batch, Role};
use crate::graph::Names;
use crate::graph::ids::{Finder, Token, quoted};

/// The memory that an ID in a side file takes while it is matched: a node and a value, or the hash of an unknown ID,
/// in a vector that grows.
pub const MATCHED_ID_BYTES: usize = 2 * 16;

/// The memory that a side file's `batch` takes.
pub fn bytes(batch: &Batch) -> usize {
    let copied_bytes = if batch.role == Role::Names { batch.texts.total_bytes() } else { 0 };
    batch.bytes() + copied_bytes + MATCHED_ID_BYTES * (2 * batch.pairs.len() + batch.nodes.len())
}

#[derive(Default)]
pub struct SideData {
    pub batches: Vec<Batch>,
}

/// A block's own nodes.
pub struct OwnNodes<'a> {
    pub names: &'a Names,
    pub block: u32,
    pub partition: &'a Partition,
}

impl OwnNodes<'_> {
    pub fn find(&self, id: &[u8]) -> Option<u32> {
        self.names.find(id)
    }

    /// Whether `id` would be one of them, if the graph had it.
    pub fn would_own(&self, id: &[u8]) -> bool {
        self.partition.block_of(id) == self.block
    }
}

/// IDs that match no node.
#[derive(Default)]
pub struct Unknown {
    hashes: Vec<u128>,
    /// The least by its bytes, so that a message does not depend on the order of the rows.
    pub example: Option<Vec<u8>>,
}

impl Unknown {
    pub fn add(&mut self, id: &[u8]) {
        self.hashes.push(xxh3_128(id));
        if self.example.as_deref().is_none_or(|example| id < example) {
            self.example = Some(id.into());
        }
    }

    /// How many different ones there are.
    pub fn count(mut self) -> usize {
        self.hashes.sort_unstable();
        self.hashes.iter().dedup().count()
    }
}

/// The rows that have one ID.
#[derive(Default)]
pub struct Matches {
    /// Each row's node and value. They are sorted, since batches arrive in any order.
    known: Vec<(u32, f64)>,
    pub unknown: Unknown,
}

impl Matches {
    /// Each once.
    pub fn nodes(&self) -> Vec<u32> {
        self.known.iter().map(|&(node, _)| node).dedup().collect()
    }

    /// The sum of the values for each of so many `nodes`.
    pub fn values(&self, nodes: usize) -> Vec<f64> {
        let mut sums = vec![0.0; nodes];
        for rows in self.known.chunk_by(|a, b| a.0 == b.0) {
            sums[rows[0].0 as usize] = sum_compensated(rows.iter().map(|row| row.1));
        }
        sums
    }
}

impl SideData {
    pub fn of_role(&self, role: Role) -> impl Iterator<Item = &Batch> {
        self.batches.iter().filter(move |batch| batch.role == role)
    }

    /// For the rows with these `roles`, among `ids`.
    pub fn finder<'a>(&self, roles: &[Role], ids: &'a Names) -> Finder<'a> {
        let batches = self.batches.iter().filter(|batch| roles.contains(&batch.role));
        Finder::new(ids, batches.map(|batch| batch.pairs.len() + batch.nodes.len()).sum())
    }

    pub fn singles(&self, role: Role, own: &OwnNodes) -> Matches {
        let (mut matches, mut digits) = (Matches::default(), itoa::Buffer::new());
        let finder = self.finder(&[role], own.names);
        for batch in self.of_role(role) {
            let find = |&token: &u32| finder.find(token, &batch.texts);
            let nodes: Vec<Option<u32>> = batch.nodes.par_iter().with_min_len(512).map(find).collect();
            for (row, node) in nodes.into_iter().enumerate() {
                match node {
                    Some(node) => matches.known.push((node, batch.values.get(row).copied().unwrap_or(1.0))),
                    None => matches.unknown.add(batch.texts.spell(batch.nodes[row], &mut digits)),
                }
            }
        }
        matches.known.sort_unstable_by_key(|&(node, value)| (node, value.to_bits()));
        matches
    }

    /// Counts the rows that match one of these `ids`. A pair may reach two blocks, so only one of its IDs is looked up.
    pub fn count_matches(&self, plan: &Plan, ids: &Names) {
        let finder = Finder::new(ids, self.batches.iter().map(|batch| batch.pairs.len() + batch.nodes.len()).sum());
        self.batches.par_iter().for_each(|batch| {
            let tokens =
                batch.pairs.iter().map(|pair| &pair[usize::from(batch.role != Role::Names)]).chain(&batch.nodes);
            let count = tokens.filter(|&&token| finder.find(token, &batch.texts).is_some()).count();
            plan.get_side_index(batch.table)
                .into_iter()
                .for_each(|index| counters::SIDE_ROWS_MATCHED.add_at(index, count));
        });
    }

    /// The nodes among these `ids` that `--without` names.
    pub fn removed(&self, ids: &Names) -> Vec<u32> {
        let finder = &self.finder(&[Role::Removed], ids);
        let batches = self.batches.par_iter().filter(|batch| batch.role == Role::Removed);
        let mut nodes: Vec<u32> = batches
            .flat_map_iter(|batch| batch.nodes.iter().filter_map(|&token| finder.find(token, &batch.texts)))
            .collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// For each of these `ids`, its name in `--names`, or else itself. The rows are dropped.
    pub fn take_names(&mut self, ids: &Names) -> Result<Names> {
        let finder = self.finder(&[Role::Names], ids);
        let batches = self.batches.extract_if(.., |batch| batch.role == Role::Names).collect_vec();
        let locate = |(batch, &[id, name]): (u32, &[Token; 2])| {
            Some((finder.find(id, &batches[batch as usize].texts)?, batch, name))
        };
        let rows_of = |(index, batch): (usize, &Batch)| {
            batch.pairs.iter().filter_map(|pair| locate((index as u32, pair))).collect_vec()
        };
        let mut rows: Vec<_> = batches.par_iter().enumerate().flat_map_iter(rows_of).collect();
        drop(finder);
        rows.par_sort_unstable();
        let (mut rows, mut names, mut named) = (rows.into_iter().peekable(), Names::default(), 0);
        for (node, id) in (0..).zip(ids.iter()) {
            for (_, batch, name) in rows.peeking_take_while(|row| row.0 == node) {
                let mut digits = itoa::Buffer::new();
                let name = batches[batch as usize].texts.spell(name, &mut digits);
                if names.len() == node as usize {
                    names.push(name);
                    named += 1;
                }
                ensure!(names.get(node) == name, "--names: the ID {} has more than one name", quoted(id));
            }
            if names.len() == node as usize {
                names.push(id);
            }
        }
        counters::NAMED_NODES.add(named);
        Ok(names)
    }
}
