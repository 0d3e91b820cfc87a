//! From links to friend lists, for a whole graph or one block of it.

use xxhash_rust::xxh3::xxh3_64;

use super::listed::{KNOWN_USERS, Listed, UNKNOWN_USERS};
use super::{Bipartite, Follows, Recommend, SEARCHED_USERS};
use crate::graph::{Csr, Names};
use crate::rounds::census;
use crate::rounds::counters::{self, Counters};

/// What the search may use, by own node. The first three are as in [`crate::kernels::recommend::Network`].
pub struct Ties {
    pub lists: Csr,
    pub back_lists: Option<Csr>,
    pub sizes: Vec<u32>,
    /// The friends that `evaluate` hides.
    pub hidden: Csr,
    /// Those to search for.
    pub users: Vec<u32>,
}

/// The lists of some own nodes, whose items are other nodes.
pub struct Lists<Level> {
    pub outward: Csr,
    /// Unless the links are friendships.
    pub inward: Option<Csr>,
    /// See [`census::edges`].
    pub level: Level,
}

impl Recommend {
    /// Where `evaluate` hides links, `hashes` has those of the own nodes' names, and of the other nodes'.
    pub(super) fn ties(
        &self,
        counters: &Counters,
        lists: Lists<impl Fn(u32) -> u32 + Sync>,
        listed: Listed,
        hashes: [&[u64]; 2],
    ) -> Ties {
        let Lists { mut outward, mut inward, level } = lists;
        let (is_one_way, is_bipartite) = (self.rules.follows == Follows::Directed, self.bipartite.is_some());
        counters.add(counters::DISTINCT_EDGES, census::edges(&outward, self.are_friends(), &level));
        if self.bipartite == Some(Bipartite::Similar) {
            inward.iter_mut().for_each(|inward| std::mem::swap(inward, &mut outward));
        }
        let has_no_link = |node: u32| {
            outward.length(node) == 0 && (is_bipartite || inward.as_ref().is_none_or(|lists| lists.length(node) == 0))
        };
        // Under --fill, every listed user has become a node.
        let listed_users = listed.users.as_deref().unwrap_or_default();
        let unknown =
            listed_users.iter().filter(|&&user| (is_bipartite || self.fill.is_some()) && has_no_link(user)).count();
        counters.add(UNKNOWN_USERS, unknown);
        counters.add(KNOWN_USERS, listed_users.len() - unknown);

        if let Some(inward) = inward.take_if(|_| self.rules.follows == Follows::Mutual) {
            outward = outward.filter(|node, other| inward.get(node).binary_search(&other).is_ok());
        }
        counters.add(counters::EDGES, census::edges(&outward, !is_one_way && !is_bipartite, &level));
        match inward.as_ref().filter(|_| is_bipartite) {
            Some(inward) => {
                census::count_nodes(counters, outward.lengths().chain(inward.lengths()).filter(|&links| links > 0))
            }
            None => census::count_nodes(counters, outward.lengths()),
        }

        let mut hidden = Csr::default();
        if let Some(trial) = self.hiding() {
            let [own, others] = hashes;
            let hides = |node: u32, other: u32| trial.hides([own[node as usize], others[other as usize]], is_one_way);
            (hidden, outward) = (outward.filter(hides), outward.filter(|node, other| !hides(node, other)));
            let shows = |node: u32, other: u32| !trial.hides([others[other as usize], own[node as usize]], is_one_way);
            inward = inward.map(|lists| lists.filter(shows));
        }
        let mut sizes = Vec::new();
        if self.needs_sizes() || !listed.banned.is_empty() {
            let counted = inward.as_ref().filter(|_| self.bipartite != Some(Bipartite::Similar));
            sizes.extend(counted.unwrap_or(&outward).lengths());
            listed.banned.iter().for_each(|&node| sizes[node as usize] = 0);
        }
        let list_all = || (0..outward.count()).filter(|&node| !is_bipartite || outward.length(node) > 0).collect();
        let mut users: Vec<u32> = listed.users.unwrap_or_else(list_all);
        users.retain(|&user| self.hiding().is_none() || hidden.length(user) > 0);
        counters.add(SEARCHED_USERS, users.len());
        Ties { lists: outward, back_lists: inward.filter(|_| is_bipartite), sizes, hidden, users }
    }

    /// The hashes of `names`, if `evaluate` needs them.
    pub(super) fn hashes(&self, names: &Names) -> Vec<u64> {
        names.iter().take_while(|_| self.hiding().is_some()).map(xxh3_64).collect()
    }
}
