//! Finds many IDs in a list that is in ID order.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Names, TEXT, Token, same, small};

/// Hashing the whole list takes about as long as a binary search for one in so many of its IDs.
const SEARCHES_PER_TABLE: usize = 16;

/// Memory: at most 21 bytes for each of the names, which is less than numbering them takes.
pub struct Finder<'a> {
    names: &'a Names,
    tables: Option<Tables>,
}

#[derive(Default)]
struct Tables {
    smalls: HashMap<Token, u32>,
    texts: HashTable<u32>,
    hasher: RandomState,
}

impl<'a> Finder<'a> {
    /// For about so many `searches`.
    pub fn new(names: &'a Names, searches: usize) -> Self {
        let hash_all = || {
            let (smalls, hasher) = (names.iter().filter_map(small).count(), RandomState::default());
            let (mut tables, hash) = (Tables::default(), |&index: &u32| hasher.hash_one(names.get(index)));
            tables.smalls.reserve(smalls);
            tables.texts.reserve(names.len() - smalls, hash);
            for (index, name) in (0..).zip(names.iter()) {
                match small(name) {
                    Some(value) => tables.smalls.extend([(value, index)]),
                    None => _ = tables.texts.insert_unique(hash(&index), index, hash),
                }
            }
            Tables { hasher, ..tables }
        };
        Finder { names, tables: (searches > names.len() / SEARCHES_PER_TABLE).then(hash_all) }
    }

    /// The place of the ID behind a `token` from [`Names::token`] on `texts`.
    #[inline]
    pub fn find(&self, token: Token, texts: &Names) -> Option<u32> {
        match &self.tables {
            Some(tables) if token < TEXT => tables.smalls.get(&token).copied(),
            _ => self.find_id(texts.spell(token, &mut itoa::Buffer::new())),
        }
    }

    #[inline]
    pub fn find_id(&self, id: &[u8]) -> Option<u32> {
        let Some(Tables { smalls, texts, hasher }) = &self.tables else { return self.names.find(id) };
        match small(id) {
            Some(value) => smalls.get(&value).copied(),
            None => texts.find(hasher.hash_one(id), |&index| same(self.names.get(index), id)).copied(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_searches_and_many_find_the_same() {
        let names: Names = ["-3", "0", "7", "2147483648", "007", "a"].into_iter().collect();
        for finder in [0, 100].map(|searches| Finder::new(&names, searches)) {
            let mut texts = Names::default();
            let tokens = ["a", "7", "007", "-3", "2147483648", "8", "b"].map(|id| texts.token(id.as_bytes()));
            let found = tokens.map(|token| finder.find(token, &texts));
            assert_eq!(found, [Some(5), Some(2), Some(4), Some(0), Some(3), None, None]);
        }
    }
}
