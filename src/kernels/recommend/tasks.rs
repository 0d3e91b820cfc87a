//! Runs the search over many users on all threads, and hands on their suggestions in order.

use super::bitmaps::Bitmaps;
use super::contest::Tallies;
use super::explain::Explainer;
use super::score::{Exact, Jaccard, Mutual, NARROW_DEGREE, Scorer, Weight, Weighted, Weights};
use super::search::{Found, Seeker, Terms, search};
use super::tile::{Hop, Tile};
use super::{Options, Score, Suggestions};
use crate::base::parallel::{in_order, pipeline};

/// The users of one task, sorted, with their best in the tiles before.
pub struct Page<'a> {
    pub users: &'a [u32],
    pub best: Suggestions,
}

impl<'a> Page<'a> {
    pub fn new(users: &'a [u32]) -> Self {
        Page { users, best: Suggestions::default() }
    }
}

/// Up to this `top`, a user's rows are bounded without the lengths of its friends' lists.
pub const SHORT_TOP: usize = 16;

/// The most suggestions that `user` can get from all tiles.
pub fn most_rows(tile: &Tile, user: u32, &Options { top, fill_popular, .. }: &Options) -> usize {
    if top <= SHORT_TOP || fill_popular {
        top
    } else {
        top.min(tile.voters_of(user).iter().map(|&voter| tile.whole_length(voter)).sum())
    }
}

/// Cuts `users` into pages whose suggestions mention about so many `cells` of nodes at most. Hubs are shared only within
/// a page, so each is as long as that, and the balance of the threads, allow.
pub fn pages<'a>(
    tile: &Tile,
    mut users: &'a [u32],
    options: &Options,
    cells: usize,
) -> impl Iterator<Item = &'a [u32]> {
    let threads = rayon::current_num_threads();
    let longest = if threads == 1 { users.len() } else { users.len().div_ceil(12 * threads) };
    std::iter::from_fn(move || {
        let mut room = cells;
        let fits = |&&user: &&u32| {
            let (had_room, named) = (room > 0, options.explain.min(tile.voters_of(user).len()));
            room = room.saturating_sub(1 + most_rows(tile, user, options).min(tile.candidates.len()) * (2 + named));
            had_room
        };
        users.split_off(..users.iter().take(longest).take_while(fits).count()).filter(|page| !page.is_empty())
    })
}

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub tile: &'a Tile<'a>,
    pub options: Options,
    /// What each thread may take beyond its tallies, for bitmaps and to share more hubs.
    pub spare_bytes: usize,
}

/// One thread's memory, which it keeps from task to task.
struct Scratch<Narrow, Wide> {
    narrow: Tallies<Narrow>,
    wide: Tallies<Wide>,
    explainer: Explainer,
}

impl Run<'_> {
    /// Passes each page's best, this tile included, through `finish` on any thread, and then in order to `sink`.
    pub fn recommend<'p, R: Send, E: Send>(
        &self,
        pages: impl Iterator<Item = Page<'p>> + Send,
        finish: impl Fn(Suggestions) -> R + Sync,
        mut sink: impl FnMut(R) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let (score, least, tile) = (self.options.score, self.options.min_mutual, self.tile);
        let flow = Flow { pages: &mut { pages }, finish: &finish, sink: &mut sink };
        match score {
            Score::Mutual => self.with(Mutual::<u8>::new(least), Mutual::<u32>::new(least), NARROW_DEGREE, flow),
            Score::Jaccard => {
                self.with(Jaccard::<u8>::new(least, tile), Jaccard::<u32>::new(least, tile), NARROW_DEGREE, flow)
            }
            Score::None => {
                let nothing =
                    |Page { users, .. }| Suggestions::empty(users.iter().map(|user| tile.first_user + user).collect());
                in_order(flow.pages, |page| finish(nothing(page)), flow.sink)
            }
            Score::AdamicAdar | Score::ResourceAllocation | Score::Walk { .. } => {
                let weights = Weights::of(score == Score::AdamicAdar);
                let (narrow, wide) =
                    (Weighted::<f64>::new(least, weights, tile), Weighted::<Exact>::new(least, weights, tile));
                // Only wide votes know how many they are.
                self.with(narrow, wide, if least > 1 { 0 } else { NARROW_DEGREE }, flow)
            }
        }
    }

    fn with<Narrow: Scorer, Wide: Scorer, R: Send, E: Send>(
        &self,
        narrow: Narrow,
        wide: Wide,
        narrow_degree: u32,
        flow: Flow<R, E>,
    ) -> Result<(), E> {
        let (tile, top, spare_bytes) = (self.tile, self.options.top, self.spare_bytes / 4);
        let bitmaps = &Bitmaps::new(tile, (self.spare_bytes - spare_bytes) * rayon::current_num_threads());
        let terms = Terms { tile, bitmaps, top, spare_bytes };
        let work = |scratch: &mut Scratch<Narrow::Votes, Wide::Votes>, Page { users, best }| {
            let mut found = Found { picks: Vec::new(), spans: vec![0..0; users.len()] };
            let seekers =
                users.iter().enumerate().map(|(place, &user)| Seeker { place, user, bar: best.bar(place, top) });
            let (few, many): (Vec<_>, Vec<_>) =
                seekers.partition(|seeker| tile.voters_of(seeker.user).len() <= narrow_degree as usize);
            search(&narrow, terms, &few, &mut scratch.narrow, &mut found);
            search(&wide, terms, &many, &mut scratch.wide, &mut found);
            Ok((flow.finish)(best.merged_with(self.suggestions(users, &found, &mut scratch.explainer), top)))
        };
        let scratch =
            || Scratch { narrow: Tallies::default(), wide: Tallies::default(), explainer: Explainer::default() };
        pipeline(scratch, |_| Ok(flow.pages.next()), work, flow.sink).map(drop)
    }

    fn suggestions(&self, users: &[u32], found: &Found, explainer: &mut Explainer) -> Suggestions {
        let (tile, Options { explain, score, count_mutual, .. }) = (self.tile, self.options);
        let mut all =
            Suggestions { users: users.iter().map(|user| tile.first_user + user).collect(), ..Suggestions::default() };
        let weights = (tile.bars.hop == Hop::Near).then(|| Weights::of(false));
        all.candidates.items.reserve_exact(found.picks.len());
        all.candidates.weights.reserve_exact(found.picks.len());
        for (&user, span) in users.iter().zip(&found.spans) {
            let picks = &found.picks[span.clone()];
            all.candidates.push(picks.iter().map(|pick| tile.candidates.start + pick.node()));
            all.candidates.weights.extend(picks.iter().map(|pick| pick.score()));
            if let Some(weights) = &weights {
                let first = all.sums.len();
                all.sums.resize(first + picks.len(), Weight::default());
                explainer.for_each_vote(tile, user, picks, |place, voter| {
                    all.sums[first + place] = all.sums[first + place] + weights.exact(tile.whole_length(voter));
                });
            }
            if count_mutual {
                let first = all.mutual_counts.len();
                all.mutual_counts.resize(first + picks.len(), 0);
                explainer.for_each_vote(tile, user, picks, |place, _| all.mutual_counts[first + place] += 1);
            }
            if explain > 0 && !picks.is_empty() {
                explainer.explain(tile, user, picks, explain, score == Score::Mutual, &mut all.mutual_friends);
            }
        }
        all
    }
}

/// Where a run's pages come from and go. It hides their types, so that each score's search is compiled once.
struct Flow<'a, 'p, R, E> {
    pages: &'a mut (dyn Iterator<Item = Page<'p>> + Send),
    finish: &'a (dyn Fn(Suggestions) -> R + Sync),
    sink: &'a mut (dyn FnMut(R) -> Result<(), E> + Send),
}
