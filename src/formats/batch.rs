//! A stretch of one input file, parsed.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Tally;
use crate::base::Bytes;
use crate::graph::ids::{self, MAX_ID_BYTES, Names, TEXT, Token};
use crate::graph::{Builder, Shelf};

/// What a file, or a batch, is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Graph,
    /// More nodes. Its batches are the graph's.
    Nodes,
    /// A side file, by the number that its job gives the option.
    Side(u8),
    /// `--without`.
    Removed,
    /// `--names`. Each pair is an ID and its name.
    Names,
}

#[derive(Clone, Default)]
pub struct Batch {
    pub role: Role,
    /// 0 for the graph, and else the number from 1 of its side file.
    pub table: u32,
    pub pairs: Vec<[Token; 2]>,
    /// IDs that stood alone.
    pub nodes: Vec<Token>,
    /// The weights of a graph's pairs, or the values of a side file's nodes. Empty if there are none.
    pub values: Vec<f64>,
    /// What the text tokens stand for.
    pub texts: Names,
}

impl Batch {
    pub fn bytes(&self) -> usize {
        8 * (self.pairs.len() + self.values.len() + self.texts.len()) + 4 * self.nodes.len() + self.texts.total_bytes()
    }

    /// The token of the last pair's source, if that is `id`. Sorted files repeat a source on line after line.
    #[inline(always)]
    pub fn last_source(&self, id: &[u8]) -> Option<Token> {
        let last = self.pairs.last()?[0];
        ids::same(self.texts.get(last.checked_sub(TEXT)?), id).then_some(last)
    }

    /// The token for an integer `id`.
    #[inline]
    pub(super) fn integer(&mut self, id: i128) -> Token {
        let small = Token::try_from(id).ok().filter(|&small| small < TEXT);
        small.unwrap_or_else(|| {
            let mut digits = itoa::Buffer::new();
            let text = if let Ok(narrow) = i64::try_from(id) { digits.format(narrow) } else { digits.format(id) };
            self.last_source(text.as_bytes()).unwrap_or_else(|| TEXT | self.texts.push(text.as_bytes()))
        })
    }

    /// The token for `id`, if it is within the limits on IDs.
    #[inline]
    pub(super) fn text(&mut self, id: &[u8]) -> Result<Token> {
        if let Some(small) = ids::small(id) {
            return Ok(small);
        }
        if id.iter().fold(id.len() > MAX_ID_BYTES, |found, &byte| found | (byte < b' ')) {
            check_limits(id)?;
        }
        Ok(self.last_source(id).unwrap_or_else(|| TEXT | self.texts.push(id)))
    }

    pub(super) fn get_id(&self, token: Token) -> Vec<u8> {
        self.texts.spell(token, &mut itoa::Buffer::new()).to_vec()
    }

    /// Whether both ends of one of its pairs are the same ID.
    #[inline]
    pub fn is_loop(&self, [source, target]: [Token; 2]) -> bool {
        source == target
            || (source & target >= TEXT && ids::same(self.texts.get(source - TEXT), self.texts.get(target - TEXT)))
    }

    /// Interns its text, and puts its links and nodes on the thread's `shelf`.
    pub(crate) fn add_to(&mut self, builder: &Builder, shelf: &mut Shelf) {
        builder.intern(&self.texts, self.pairs.as_flattened_mut().iter_mut().chain(&mut self.nodes));
        shelf.links.extend(&self.pairs, &self.values);
        shelf.nodes.extend(&self.nodes);
    }

    /// Gives a full batch the `role` and the `table` of its file. Returns what its reader has `counted`, and its links, if that is the
    /// graph's.
    pub(super) fn finish(&mut self, (role, table): (Role, u32), counted: Tally) -> Tally {
        self.table = table;
        self.role = if role == Role::Nodes { Role::Graph } else { role };
        if role != Role::Graph {
            return Tally::default();
        }
        let self_loops = match self.texts.is_empty() {
            true => self.pairs.iter().map(|[a, b]| u32::from(a == b)).sum::<u32>() as usize,
            false => self.pairs.iter().filter(|&&pair| self.is_loop(pair)).count(),
        };
        Tally { links: self.pairs.len(), self_loops, ..counted }
    }

    /// For [`Batch::truncate`] to go back to, after a bad row.
    #[inline]
    pub(super) fn lengths(&self) -> [usize; 4] {
        [self.pairs.len(), self.nodes.len(), self.values.len(), self.texts.len()]
    }

    pub(super) fn truncate(&mut self, [pairs, nodes, values, texts]: [usize; 4]) {
        self.pairs.truncate(pairs);
        self.nodes.truncate(nodes);
        self.values.truncate(values);
        self.texts.truncate(texts);
    }

    pub fn clear(&mut self) {
        self.truncate([0; 4]);
    }
}

#[cold]
fn check_limits(id: &[u8]) -> Result<()> {
    ensure!(id.len() <= MAX_ID_BYTES, "an ID is longer than the limit of {}", Bytes(MAX_ID_BYTES as u64));
    ensure!(!id.contains(&0), "an ID cannot hold a zero byte");
    ensure!(!id.contains(&b'\t'), "an ID cannot hold a tab");
    ensure!(!id.iter().any(|byte| b"\n\x0b\r".contains(byte)), "an ID cannot hold a line break; see --no-quotes");
    Ok(())
}
