//! Each user's exact top k, without visiting a hub's pairs.
//!
//! A user's `contest` costs the length of every friend's list, so a hub with d friends would cost d². Therefore users
//! are sorted by their *hubs*, their friends with long lists, longest first. Where a group starts with the same hubs,
//! those lists are counted once into a *base*, and their best candidates once into a *shortlist*. A member then visits
//! only its other friends' lists: whoever it does not meet there has just the base's votes, so is on the shortlist or
//! loses. Groups within a group extend both in the same way. Where few users have the same hubs, `bitmaps` stand in for
//! the lists.

use std::cmp::Reverse;
use std::ops::{Add, Range};

use bytemuck::Zeroable;

use super::bitmaps::{Bitmaps, MOST_LISTS, Overlaps};
use super::contest::{Ballots, Contest, Tallies};
use super::score::{Electorate, Scorer};
use super::tile::{HUB_LENGTH, Tile};
use super::top::{Pick, Top};
use crate::graph::Csr;

/// A list that fewer users have in common is cheaper to count again than to share. So is one that many more have, if
/// they can use its bitmap.
const MIN_GROUP: usize = 4;
const MIN_GROUP_WITH_BITMAPS: usize = 512;
const MAX_NESTING: usize = 32;

/// The picks of some users.
pub struct Found {
    pub picks: Vec<Pick>,
    /// Where each user's picks are, by its place among the users.
    pub spans: Vec<Range<usize>>,
}

/// A user, with its place among the users and the pick that its candidates have to beat.
pub struct Seeker {
    pub place: usize,
    pub user: u32,
    pub bar: Option<Pick>,
}

struct Member<'a> {
    seeker: &'a Seeker,
    hubs: &'a [u32],
    /// So many of the first hubs have bitmaps, unless those would not save it time.
    with_bitmaps: usize,
}

/// By level, the best candidates that the shared hubs give, best first.
type Shortlist = Vec<Vec<Pick>>;

struct Search<'a, S: Scorer> {
    scorer: &'a S,
    tile: &'a Tile<'a>,
    bitmaps: &'a Bitmaps<'a>,
    overlaps: Overlaps<'a, S::Votes>,
    voters_inside: Range<u32>,
    top: usize,
    tallies: &'a mut Tallies<S::Votes>,
    ballots: Ballots<'a, S::Votes>,
    /// What the base held before each of its votes.
    undo: Vec<S::Votes>,
    undo_limit: usize,
    tops: Vec<Top>,
    found: &'a mut Found,
}

/// What the searches of one tile have in common.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub tile: &'a Tile<'a>,
    pub bitmaps: &'a Bitmaps<'a>,
    pub top: usize,
    /// With these, a group can share more hubs.
    pub spare_bytes: usize,
}

/// Finds the top candidates of each of `users`.
pub fn search<S: Scorer>(
    scorer: &S,
    Terms { tile, bitmaps, top, spare_bytes }: Terms,
    users: &[Seeker],
    tallies: &mut Tallies<S::Votes>,
    found: &mut Found,
) {
    if !users.is_empty() && tallies.own.is_empty() {
        let candidates = tile.candidates.len();
        let base = bytemuck::zeroed_vec(if tile.has_hubs { candidates } else { 0 });
        *tallies = Tallies { own: bytemuck::zeroed_vec(candidates), base };
    }
    let (lists, mut hubs, mut hopeful) = (tile.lists, Csr::default(), Vec::new());
    for seeker in users {
        let (voters, first) = (tile.voters_of(seeker.user), hubs.items.len());
        if tile.has_hubs {
            hubs.items.extend(voters.iter().filter(|&&voter| lists.length(voter) >= HUB_LENGTH));
            hubs.items[first..].sort_unstable_by_key(|&hub| hub_order(lists, hub));
        }
        // Before a hub is counted: a candidate on every list might still not beat the user's best so far.
        let votes = voters.iter().filter(|&&voter| lists.length(voter) > 0).map(|&voter| scorer.vote(voter, 0));
        let may_lose = seeker.bar.is_some() && hubs.items.len() > first;
        if may_lose && votes.fold(S::Votes::zeroed(), Add::add) < S::floor(&scorer.gate(seeker.bar, voters.len())) {
            hubs.items.truncate(first);
        } else {
            hubs.push([]);
            hopeful.push(seeker);
        }
    }
    let mut members: Vec<Member> =
        (0..).zip(hopeful).map(|(index, seeker)| Member::new(seeker, hubs.get(index), tile, bitmaps)).collect();
    members.sort_by_key(|member| member.hubs);
    let (tops, undo_limit) = (vec![Top::new(top)], tallies.own.len() + spare_bytes / size_of::<S::Votes>());
    let (ballots, undo, voters_inside) = (Ballots::new(), Vec::new(), tile.voters_inside());
    Search {
        scorer,
        tile,
        bitmaps,
        overlaps: Overlaps::new(),
        voters_inside,
        top,
        tallies,
        ballots,
        undo,
        undo_limit,
        tops,
        found,
    }
    .descend(&members, 0, &[], 0);
}

impl<'a> Member<'a> {
    fn new(seeker: &'a Seeker, hubs: &'a [u32], tile: &Tile, bitmaps: &Bitmaps) -> Self {
        let with_bitmaps = hubs.iter().take(MOST_LISTS).take_while(|&&hub| bitmaps.has(hub)).count();
        let member = Member { seeker, hubs, with_bitmaps };
        if member.gains_by_bitmaps(0, tile, bitmaps) { member } else { Member { with_bitmaps: 0, ..member } }
    }

    /// Whether that is so once its first `shared` hubs are in the base.
    fn gains_by_bitmaps(&self, shared: usize, tile: &Tile, bitmaps: &Bitmaps) -> bool {
        let Some(own @ [_, ..]) = self.hubs.get(shared..self.with_bitmaps) else { return false };
        let entries = |voters: &[u32]| voters.iter().map(|&voter| tile.lists.length(voter) as usize).sum::<usize>();
        // Whoever is on another list is looked up in each bitmap.
        let others = entries(tile.voters_of(self.seeker.user)) - entries(&self.hubs[..self.with_bitmaps]);
        bitmaps.cost(self.with_bitmaps) + others * (6 + 2 * own.len()) < entries(own)
    }
}

fn hub_order(lists: &Csr, node: u32) -> (Reverse<u32>, u32) {
    (Reverse(lists.length(node)), node)
}

impl<'a, S: Scorer> Search<'a, S> {
    /// The first `shared` hubs of all `members` are in the base.
    fn descend(&mut self, members: &[Member], shared: usize, shortlist: &[Vec<Pick>], nesting: usize) {
        let lists = self.tile.lists;
        for group in members.chunk_by(|a, b| a.hubs.get(shared) == b.hubs.get(shared)) {
            let (first, last) = (group[0].hubs, group[group.len() - 1].hubs);
            let mut room = self.undo_limit - self.undo.len();
            let mut fits = |hub: u32| room.checked_sub(lists.get(hub).len()).map(|left| room = left).is_some();
            let more = first.iter().zip(last).skip(shared).take_while(|(a, b)| a == b && fits(**a)).count();
            let is_small = || {
                group.len() < MIN_GROUP_WITH_BITMAPS
                    && group.iter().filter(|member| member.with_bitmaps <= shared).count() < MIN_GROUP
            };
            if more == 0 || is_small() || nesting == MAX_NESTING {
                group.iter().for_each(|member| self.finish(member, shared, shortlist));
                continue;
            }
            let hubs = &first[..shared + more];
            let longer = self.extend_shortlist(group, hubs, shared, shortlist);
            let base = &mut self.tallies.base;
            for &hub in &hubs[shared..] {
                let (list, vote) = (lists.get(hub), self.scorer.vote(hub, 0));
                let add = |&node: &u32| {
                    let before = base[node as usize];
                    base[node as usize] = before + vote;
                    before
                };
                self.undo.extend(list.iter().map(add));
            }
            self.descend(group, hubs.len(), &longer, nesting + 1);
            for list in hubs[shared..].iter().rev().map(|&hub| lists.get(hub)) {
                let before = self.undo.drain(self.undo.len() - list.len()..);
                list.iter().zip(before).for_each(|(&node, votes)| self.tallies.base[node as usize] = votes);
            }
        }
    }

    /// The shortlist of `hubs`, given that of the first `shared`. It is long enough for any member of `group` to fill
    /// its top from, whomever that member may not be offered.
    fn extend_shortlist(
        &mut self,
        group: &[Member],
        hubs: &[u32],
        shared: usize,
        shortlist: &[Vec<Pick>],
    ) -> Shortlist {
        let barred = |member: &Member| self.tile.most_barred(member.seeker.user);
        let size = self.top.saturating_add(group.iter().map(barred).max().unwrap_or(0));
        let mut tops: Vec<Top> = (0..if S::HAS_LEVELS { hubs.len() + 1 } else { 1 }).map(|_| Top::new(size)).collect();
        let hubs = Electorate { all: hubs, first_entry: 0 };
        self.ballots.fill(self.scorer, self.tile.lists, hubs.iter().skip(shared));
        let mut contest = Contest::new(self.scorer, self.tile, None, hubs, &mut tops);
        contest.run(&self.ballots, None, self.tallies, (shared > 0).then_some(shortlist));
        let sorted = |mut top: Top| {
            let mut picks = Vec::new();
            top.drain_into(&mut picks);
            picks
        };
        tops.into_iter().map(sorted).collect()
    }

    fn finish(&mut self, member: &Member, shared: usize, shortlist: &[Vec<Pick>]) {
        let (&Seeker { place, user, bar }, lists) = (member.seeker, self.tile.lists);
        let friends = Electorate { all: self.tile.voters_of(user), first_entry: self.tile.entries_of(user).start };
        let has_overlaps = member.gains_by_bitmaps(shared, self.tile, self.bitmaps);
        let unread = &member.hubs[..if has_overlaps { member.with_bitmaps } else { shared }];
        if has_overlaps {
            self.overlaps.count(self.bitmaps, unread, shared, |hub| self.scorer.vote(hub, 0));
        }
        let last_unread = unread.last().map(|&hub| hub_order(lists, hub));
        let read = friends.iter().filter(|&(friend, _)| last_unread.is_none_or(|last| hub_order(lists, friend) > last));
        self.ballots.fill(self.scorer, lists, read);
        self.tops[0].bar = bar;
        let mut contest =
            Contest::new(self.scorer, self.tile, Some((user, &self.voters_inside)), friends, &mut self.tops);
        contest.run(
            &self.ballots,
            has_overlaps.then_some(&mut self.overlaps),
            self.tallies,
            (shared > 0).then_some(shortlist),
        );
        let start = self.found.picks.len();
        self.tops[0].drain_into(&mut self.found.picks);
        self.found.spans[place] = start..self.found.picks.len();
    }
}
