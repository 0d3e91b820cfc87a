//! A whole graph, and searching all of it.

use super::nearest::Nearest;
use super::tasks::{Page, Run, pages};
use super::tile::{Bars, Hop, Tile, Voters, has_hubs};
use super::{Options, Score, Suggestions, popular};
use crate::graph::Csr;

#[derive(Default)]
pub struct Network {
    /// Each user's friends, or followees, or items.
    pub lists: Csr,
    /// Where the lists hold nodes of another kind, such as items: the users of each. A user and an item may have one
    /// number. Two steps then lead to users, and the walk to items.
    pub back_lists: Option<Csr>,
    /// Each candidate's friends, or followers, counted; 0 if it is banned. May be empty if nobody is, unless the score
    /// is Jaccard or lists are filled.
    pub sizes: Vec<u32>,
    /// By user, the nodes never to suggest or to name, and those only never to suggest. There may be fewer lists than
    /// users.
    pub excluded: Csr,
    pub shown: Csr,
}

/// What a search may take.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// For each thread, beyond its tallies.
    pub spare_bytes: usize,
    /// How many nodes one run of suggestions may mention.
    pub cells: usize,
}

impl Network {
    /// A network with no exclusions, from sorted lists in which every friendship stands both ways.
    pub fn new(friends: Csr) -> Network {
        let lists = friends.filter(|node, friend| node != friend);
        Network { sizes: lists.lengths().collect(), lists, ..Network::default() }
    }

    /// The one tile in which users, voters and candidates are all the nodes.
    fn tile(&self, hop: Hop) -> Tile<'_> {
        let is_bipartite = self.back_lists.is_some();
        let lists = self.back_lists.as_ref().filter(|_| hop != Hop::Walk).unwrap_or(&self.lists);
        Tile {
            friends: &self.lists,
            first_listed: 0,
            nearness: &[],
            bars: Bars::of(hop, is_bipartite, [&self.lists, &self.excluded, &self.shown]),
            first_user: 0,
            voters: Voters { nodes: &[], lengths: &[], sizes: &self.sizes },
            lists,
            has_hubs: hop != Hop::Walk && has_hubs(lists),
            candidates: 0..lists.count(),
            sizes: if hop == Hop::Near { &[] } else { &self.sizes },
        }
    }

    /// Passes the suggestions for some of the sorted `users` at a time through `finish` on any thread, and then in order
    /// to `sink`.
    pub(crate) fn recommend<R: Send, E: Send>(
        &self,
        users: &[u32],
        mut options: Options,
        Budget { spare_bytes, cells }: Budget,
        finish: impl Fn(Suggestions) -> R + Sync,
        mut sink: impl FnMut(R) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let hop = if matches!(options.score, Score::Walk { .. }) { Hop::Walk } else { Hop::TwoSteps };
        // The search requires room for one candidate, and the walk for one intermediate node.
        if options.top == 0 || options.score == (Score::Walk { via: 0 }) {
            options.score = Score::None;
        }
        let popular =
            if options.fill_popular { popular::ranked((0..).zip(self.sizes.iter().copied())) } else { Vec::new() };
        let mut search = |tile: &Tile, users: &[u32]| {
            let (run, pages) = (Run { tile, options, spare_bytes }, pages(tile, users, &options, cells));
            run.recommend(
                pages.map(Page::new),
                |found| finish(popular::fill(found, &popular, tile, &options)),
                &mut sink,
            )
        };
        let Score::Walk { via } = options.score else { return search(&self.tile(hop), users) };

        // Each run clears a tally for every node, so there are few runs, unless their tables would not fit.
        let table_bytes = |users: usize| users.saturating_mul(via.saturating_mul(Nearest::ENTRY_BYTES));
        let wanted_bytes = table_bytes(self.lists.count() as usize / 32).max(32 << 20);
        let users_at_once = (wanted_bytes.min(spare_bytes * rayon::current_num_threads()) / table_bytes(1)).max(1);
        let (near, walk) = (self.tile(Hop::Near), self.tile(Hop::Walk));
        for users in users.chunks(users_at_once) {
            let (run, mut nearest) =
                (Run { tile: &near, options: Options::of_nearest(via), spare_bytes }, Nearest::from_user(users[0]));
            let keep = |found| {
                nearest.extend(found, 0);
                Ok(())
            };
            run.recommend(pages(&near, users, &run.options, cells).map(Page::new), Nearest::in_id_order, keep)?;
            search(&nearest.tile(walk.clone()), users)?;
        }
        Ok(())
    }
}
