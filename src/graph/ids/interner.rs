//! Tables that give each distinct text ID one index.

use std::hash::BuildHasher;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Names, TEXT, Token, same};
use crate::base::parallel::lock;

/// Indexes IDs in order of first appearance.
#[derive(Default)]
pub struct Dictionary {
    pub names: Names,
    table: HashTable<u32>,
    hasher: RandomState,
}

impl Dictionary {
    #[inline]
    pub fn find(&self, id: &[u8]) -> Option<u32> {
        self.table.find(self.hasher.hash_one(id), |&index| same(self.names.get(index), id)).copied()
    }

    #[inline]
    pub fn intern(&mut self, id: &[u8]) -> u32 {
        self.intern_hashed(id, self.hasher.hash_one(id))
    }

    #[inline]
    fn intern_hashed(&mut self, id: &[u8], hash: u64) -> u32 {
        let Dictionary { names, table, hasher } = self;
        let entry = table.entry(hash, |&index| same(names.get(index), id), |&index| hasher.hash_one(names.get(index)));
        *entry.or_insert_with(|| names.push(id)).get()
    }

    /// The index of each of `ids`.
    pub fn intern_each(&mut self, ids: &Names) -> Vec<u32> {
        let queue: Vec<_> = (0..).zip(ids.iter().map(|id| self.hasher.hash_one(id))).collect();
        let mut indexes = Vec::with_capacity(ids.len());
        self.intern_all(ids, &queue, |_, index| indexes.push(index));
        indexes
    }

    /// Passes on the index of each of `texts` that `queue` names, with its hash. A lookup misses the cache three times in
    /// a row, so a run of them takes each step together, and the misses overlap.
    fn intern_all(&mut self, texts: &Names, queue: &[(u32, u64)], mut found: impl FnMut(u32, u32)) {
        const RUN: usize = 256;
        let (mut guesses, mut spans) = ([0; RUN], [const { 0..0 }; RUN]);
        for run in queue.chunks(RUN) {
            if !self.names.is_empty() {
                for (guess, &(_, hash)) in guesses.iter_mut().zip(run) {
                    *guess = self.table.find(hash, |_| true).copied().unwrap_or(0);
                }
                for (span, &guess) in spans.iter_mut().zip(&guesses[..run.len()]) {
                    *span = self.names.span(guess);
                }
                self.names.touch(&spans[..run.len()]);
            }
            for ((&(position, hash), &guess), span) in run.iter().zip(&guesses).zip(&spans) {
                let id = texts.get(position);
                let is_right = !id.is_empty() && same(&self.names.bytes[span.clone()], id);
                found(position, if is_right { guess } else { self.intern_hashed(id, hash) });
            }
        }
    }

    pub fn clear(&mut self) {
        self.names.clear();
        // Clearing costs the table's capacity, so one large group must not slow all later ones.
        if self.table.capacity() > 16 * self.table.len().max(64) {
            self.table = HashTable::new();
        }
        self.table.clear();
    }
}

const SHARDS: u32 = 32;

/// A dictionary that all threads fill at once. It is sharded, and a thread takes each lock once for a whole batch.
pub struct Interner {
    shards: Vec<Mutex<Dictionary>>,
    hasher: RandomState,
    ids: AtomicUsize,
    bytes: AtomicUsize,
}

impl Default for Interner {
    fn default() -> Self {
        let hasher = RandomState::default();
        let shard = |_| Mutex::new(Dictionary { hasher: hasher.clone(), ..Dictionary::default() });
        Interner { shards: (0..SHARDS).map(shard).collect(), hasher, ids: 0.into(), bytes: 0.into() }
    }
}

impl Interner {
    /// The token for each of `texts`.
    pub fn intern(&self, texts: &Names) -> Vec<Token> {
        let queue = |shard| (shard, Vec::with_capacity(2 * texts.len() / SHARDS as usize));
        let mut queues: Vec<_> = (0..SHARDS).map(queue).collect();
        for (position, text) in (0..).zip(texts.iter()) {
            let hash = self.hasher.hash_one(text);
            queues[((hash >> 40) as u32 % SHARDS) as usize].1.push((position, hash));
        }
        let (mut tokens, mut ids, mut bytes) = (vec![0; texts.len()], 0, 0);
        // Waiting for a busy shard would put the thread to sleep, so the first pass leaves it for the second.
        for must_wait in [false, true] {
            queues.retain(|(shard, queue)| {
                let mutex = &self.shards[*shard as usize];
                let Some(mut dictionary) = mutex.try_lock().ok().or_else(|| must_wait.then(|| lock(mutex))) else {
                    return true;
                };
                let before = (dictionary.names.len(), dictionary.names.total_bytes());
                dictionary.intern_all(texts, queue, |position, index| {
                    tokens[position as usize] = TEXT | (index * SHARDS + shard);
                });
                ids += dictionary.names.len() - before.0;
                bytes += dictionary.names.total_bytes() - before.1;
                false
            });
        }
        self.ids.fetch_add(ids, Relaxed);
        self.bytes.fetch_add(bytes, Relaxed);
        tokens
    }

    /// How many IDs it holds, and their bytes.
    pub fn size(&self) -> (usize, usize) {
        (self.ids.load(Relaxed), self.bytes.load(Relaxed))
    }

    /// Drops the hash tables and keeps the text.
    pub(super) fn freeze(self) -> Interned {
        Interned(self.shards.iter().map(|shard| std::mem::take(&mut lock(shard).names)).collect())
    }
}

pub(super) struct Interned(Vec<Names>);

impl Interned {
    /// Every ID's token, less the [`TEXT`] bit.
    pub fn indexes(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.0).flat_map(|(shard, names)| (shard..).step_by(SHARDS as usize).take(names.len()))
    }

    #[inline]
    pub fn get(&self, index: u32) -> &[u8] {
        self.0[(index % SHARDS) as usize].get(index / SHARDS)
    }
}
