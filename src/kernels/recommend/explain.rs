//! The mutual friends of a user and each of its picks, found again once the picks are known.

use itertools::Itertools;

use super::tile::Tile;
use super::top::Pick;
use crate::graph::Csr;

/// One thread's scratch space.
#[derive(Default)]
pub struct Explainer {
    /// By node: one more than its place among the candidates that still need friends, or 0.
    places: Vec<u32>,
    /// Those candidates, and the `(place, mutual friend)` pairs found so far.
    open: Vec<u32>,
    found: Vec<(u32, u32)>,
    needed: Vec<usize>,
}

impl Explainer {
    /// Calls `visit` with the place of one of `picks` and a voter of `user`, for each vote that a pick got.
    #[inline]
    pub fn for_each_vote(&mut self, tile: &Tile, user: u32, picks: &[Pick], mut visit: impl FnMut(usize, u32)) {
        self.open(tile, picks);
        for &voter in tile.voters_of(user).iter().take_while(|_| !picks.is_empty()) {
            meet(tile.lists.get(voter), &self.open, &self.places, |place| visit(place as usize, voter));
        }
        self.close();
    }

    fn open(&mut self, tile: &Tile, picks: &[Pick]) {
        self.places.resize(tile.candidates.len(), 0);
        self.open.extend(picks.iter().map(|pick| pick.node()));
        self.open.iter().zip(1..).for_each(|(&node, place)| self.places[node as usize] = place);
    }

    fn close(&mut self) {
        self.open.drain(..).for_each(|node| self.places[node as usize] = 0);
    }

    /// Adds a list of up to `count` mutual friends to `tails` for each of `picks`, leaving out those whom the user may
    /// not be shown. It reads only the lists of the user's friends, since a block has no others. If the scores are
    /// `counts`, they tell when all are found.
    pub fn explain(&mut self, tile: &Tile, user: u32, picks: &[Pick], count: usize, counts: bool, tails: &mut Csr) {
        self.open(tile, picks);
        let Explainer { places, open, found, needed } = self;
        needed.clear();
        needed.extend(picks.iter().map(|pick| if counts { count.min(pick.score() as usize) } else { count }));

        for &friend in tile.voters_of(user).iter().filter(|&&friend| tile.may_name(user, friend)) {
            let before = found.len();
            meet(tile.lists.get(friend), open, places, |place| found.push((place, friend)));
            let mut closed = false;
            for &(place, _) in &found[before..] {
                needed[place as usize] -= 1;
                if needed[place as usize] == 0 {
                    (places[picks[place as usize].node() as usize], closed) = (0, true);
                }
            }
            if closed {
                open.retain(|&node| places[node as usize] != 0);
            }
            if open.is_empty() {
                break;
            }
        }
        found.sort_unstable();
        let mut rest = found.iter();
        for place in 0..picks.len() as u32 {
            tails.push(rest.take_while_ref(|found| found.0 == place).map(|&(_, friend)| tile.node_of(friend)));
        }
        found.clear();
        self.close();
    }
}

/// Calls `visit` with the place of each of the `open` candidates that is on `list`.
#[inline]
fn meet(list: &[u32], open: &[u32], places: &[u32], mut visit: impl FnMut(u32)) {
    let place = |&node: &u32| places[node as usize].checked_sub(1);
    if list.len() < 12 * open.len() {
        list.iter().filter_map(place).for_each(visit);
    } else {
        open.iter().filter(|node| list.binary_search(node).is_ok()).filter_map(place).for_each(&mut visit);
    }
}
