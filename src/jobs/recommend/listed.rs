//! What the side files say of a block's own nodes.

use std::convert::Infallible;

use super::{Bipartite, Follows, Recommend};
use crate::base::parallel::in_order;
use crate::formats::{Batch, Role};
use crate::graph::Csr;
use crate::graph::ids::{Finder, Token};
use crate::rounds::counters::Counter;
use crate::rounds::plan::Plan;
use crate::rounds::side_data::{OwnNodes, SideData};

pub const USERS: Role = Role::Side(0);
pub const EXCLUDED: Role = Role::Side(1);
pub const SHOWN: Role = Role::Side(2);
pub const TESTED: Role = Role::Side(3);

pub const KNOWN_USERS: Counter = Counter("RoundKnownUsers");
pub const UNKNOWN_USERS: Counter = Counter("UnknownUsers");
pub const UNKNOWN_EXCLUDED: Counter = Counter("UnknownExcluded");

/// The files that have pairs of a user and a candidate.
const PAIRED: [Role; 3] = [EXCLUDED, SHOWN, TESTED];

pub struct Listed {
    /// `--users`, sorted, if it is given.
    pub users: Option<Vec<u32>>,
    /// `--exclude`'s single IDs, sorted.
    pub banned: Vec<u32>,
}

/// `[user, candidate]`, for each of the paired files.
#[derive(Default)]
pub struct Pairs([Vec<[u32; 2]>; 3]);

/// By user, its candidates in each of the paired files.
pub struct PairLists {
    pub excluded: Csr,
    pub shown: Csr,
    pub tested: Csr,
}

impl Pairs {
    pub fn extend(&mut self, file: u8, pairs: impl IntoIterator<Item = [u32; 2]>) {
        self.0[usize::from(file)].extend(pairs);
    }

    pub fn into_lists(self) -> PairLists {
        let [excluded, shown, tested] = self.0.map(Csr::from_pairs);
        PairLists { excluded, shown, tested }
    }
}

impl Recommend {
    /// Each pair whose candidate is an own node goes to `visit`: as its file, its batch, what `user_of` makes of its user
    /// on any thread, and that node.
    pub(super) fn listed<'a, U: Send>(
        &self,
        plan: &Plan,
        (side, own): (&'a SideData, &OwnNodes),
        user_of: impl Fn(&Finder, Token, &Batch) -> Option<U> + Sync,
        mut visit: impl FnMut(u8, &Batch, U, u32) + Send,
    ) -> Listed {
        let (users, mut banned) = (side.singles(USERS, own), side.singles(EXCLUDED, own));
        let finder = side.finder(&PAIRED, own.names);
        for (file, role) in (0..).zip(PAIRED) {
            let (forward, backward) = match role {
                EXCLUDED => (true, self.bipartite != Some(Bipartite::Items)),
                TESTED if self.rules.follows == Follows::Directed => (!plan.reading.reverse, plan.reading.reverse),
                _ => (true, role == TESTED),
            };
            let locate = |batch: &'a Batch| {
                let (mut known, mut unknown) = (Vec::new(), Vec::new());
                let ways =
                    |&[a, b]: &[Token; 2]| forward.then_some([a, b]).into_iter().chain(backward.then_some([b, a]));
                for [user, candidate] in batch.pairs.iter().flat_map(ways) {
                    match finder.find(candidate, &batch.texts) {
                        Some(node) => known.extend(user_of(&finder, user, batch).map(|user| (user, node))),
                        None => unknown.extend((role == EXCLUDED).then_some(candidate)),
                    }
                }
                (batch, known, unknown)
            };
            let Ok(()) = in_order(side.of_role(role), locate, |(batch, known, unknown)| {
                known.into_iter().for_each(|(user, node)| visit(file, batch, user, node));
                for token in unknown {
                    let mut digits = itoa::Buffer::new();
                    let id = batch.texts.spell(token, &mut digits);
                    if own.would_own(id) {
                        banned.unknown.add(id);
                    }
                }
                Ok::<(), Infallible>(())
            });
        }
        let listed = Listed { users: (!self.rules.users.is_empty()).then(|| users.nodes()), banned: banned.nodes() };
        UNKNOWN_USERS.add(users.unknown.count());
        UNKNOWN_EXCLUDED.add(banned.unknown.count());
        listed
    }
}
