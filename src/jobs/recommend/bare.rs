//! The two textbook rounds at node grain.

use std::io::{Read, Write};

use anyhow::{Result, bail, ensure};
use clap::Parser;

use super::CANDIDATES;
use crate::formats::Piped;
use crate::formats::lines::{self, Groups, STDIN, cut};
use crate::graph::ids::{self, Dictionary, Names};
use crate::jobs::bare::GraphInput;
use crate::kernels::recommend::top::{Pick, Top};

const FRIEND: &[u8] = b"deg1friend";
const FRIEND_OF_FRIEND: &[u8] = b"deg2friend";

const EXAMPLE: &str = "Example:\n  deg2-map1 < friends.txt | LC_ALL=C sort | deg2-red1 | LC_ALL=C sort | deg2-red2";

/// Keys each friendship by both its ends. Self-loops are dropped.
///
/// Reads:  user,friend in any supported form, or an adjacency list
/// Writes: user<TAB>friend and friend<TAB>user
/// Memory: constant
#[derive(Parser)]
#[command(name = "deg2-map1", version, verbatim_doc_comment, after_help = EXAMPLE)]
pub struct Map1 {
    #[command(flatten)]
    input: GraphInput,
}

/// Tags each friendship, and each pair of one user's friends. A repeated friendship counts once.
///
/// Reads:  user<TAB>friend, grouped by user
/// Writes: user<TAB>friend<TAB>deg1friend, and friend<TAB>other friend<TAB>deg2friend
/// Memory: one user's friends, and about 30 bytes for each user to check the grouping
#[derive(Parser)]
#[command(name = "deg2-red1", version, verbatim_doc_comment, after_help = EXAMPLE)]
pub struct Reduce1 {}

/// Counts each candidate's deg2friend votes, and drops those who are friends already.
///
/// Reads:  user<TAB>other<TAB>deg1friend or deg2friend, grouped by user
/// Writes: user<TAB>candidate<TAB>mutual friends, best first, ties in ID order
/// Memory: one user's candidates, and about 30 bytes for each user to check the grouping
#[derive(Parser)]
#[command(name = "deg2-red2", version, verbatim_doc_comment, after_help = EXAMPLE)]
pub struct Reduce2 {
    /// Candidates for each user
    #[arg(long, value_name = "K", default_value = "all", value_parser = crate::jobs::top_count)]
    top: usize,
}

pub fn map1(args: Map1, input: Piped, mut out: impl Write + Send) -> Result<()> {
    if args.input.decode {
        return args.input.write_decoded(input, None, out);
    }
    let push_both_directions = |text: &mut Vec<u8>, user: &[u8], friend: Option<&[u8]>| {
        if let Some(friend) = friend.filter(|&friend| friend != user) {
            lines::push(text, [user, friend]);
            lines::push(text, [friend, user]);
        }
        Ok(())
    };
    args.input.for_each_edge(input, None, push_both_directions, |text| Ok(out.write_all(&text)?))
}

pub fn reduce1(_: Reduce1, input: impl Read, mut out: impl Write) -> Result<()> {
    let (mut groups, mut friends, mut text) = (Groups::default(), Dictionary::default(), Vec::new());
    lines::for_each(STDIN, input, |line| {
        let (user, friend) = cut(line);
        let friend = cut(friend).0;
        ensure!(!user.is_empty() && !friend.is_empty(), "expected a user, a tab and a friend");
        if user != groups.key {
            tag_pairs(&groups.key, &friends.names, &mut text, &mut out)?;
            friends.clear();
            groups.enter(user)?;
        }
        if friend != user {
            friends.intern(friend);
        }
        Ok(())
    })?;
    tag_pairs(&groups.key, &friends.names, &mut text, &mut out)?;
    Ok(out.write_all(&text)?)
}

fn tag_pairs(user: &[u8], friends: &Names, text: &mut Vec<u8>, out: &mut impl Write) -> Result<()> {
    // Values arrive in any order, and a retried task must write the same bytes.
    let friends = friends.select(ids::in_order(friends));
    let endings: Names =
        friends.iter().map(|friend| [b"\t", friend, b"\t", FRIEND_OF_FRIEND, b"\n"].concat()).collect();
    friends.iter().for_each(|friend| lines::push(text, [user, friend, FRIEND]));
    for (index, friend) in friends.iter().enumerate() {
        for (_, ending) in endings.iter().enumerate().filter(|(other, _)| *other != index) {
            text.extend_from_slice(friend);
            text.extend_from_slice(ending);
        }
        lines::spill(text, out)?;
    }
    Ok(())
}

/// One user's candidates.
#[derive(Default)]
struct Ballot {
    others: Dictionary,
    /// None for a friend.
    votes: Vec<Option<u32>>,
    picks: Vec<Pick>,
    written: usize,
}

impl Ballot {
    fn write(&mut self, user: &[u8], top: &mut Top, text: &mut Vec<u8>) {
        let in_order = ids::in_order(&self.others.names);
        for (number, &other) in (0..).zip(&in_order) {
            if let Some(votes) = self.votes[other as usize] {
                top.offer(Pick::new(votes.into(), number));
            }
        }
        top.drain_into(&mut self.picks);
        self.written += self.picks.len();
        for pick in self.picks.drain(..) {
            let candidate = self.others.names.get(in_order[pick.node() as usize]);
            lines::push(text, [user, candidate, itoa::Buffer::new().format(pick.score() as u32).as_bytes()]);
        }
        self.others.clear();
        self.votes.clear();
    }
}

pub fn reduce2(args: Reduce2, input: impl Read, mut out: impl Write) -> Result<()> {
    let (mut groups, mut ballot, mut top, mut text) =
        (Groups::default(), Ballot::default(), Top::new(args.top), Vec::new());
    lines::for_each(STDIN, input, |line| {
        let (user, rest) = cut(line);
        let (other, rest) = cut(rest);
        let tag = if rest.len() == FRIEND.len() { rest } else { cut(rest).0 };
        if user != groups.key {
            ballot.write(&groups.key, &mut top, &mut text);
            lines::spill(&mut text, &mut out)?;
            groups.enter(user)?;
        }
        let index = ballot.others.intern(other) as usize;
        if index == ballot.votes.len() {
            ballot.votes.push((other != user).then_some(0));
        }
        ballot.votes[index] = match tag {
            FRIEND_OF_FRIEND => ballot.votes[index].map(|votes| votes + 1),
            FRIEND => None,
            _ => bail!("expected a user, another user and deg1friend or deg2friend, separated by tabs"),
        };
        Ok(())
    })?;
    ballot.write(&groups.key, &mut top, &mut text);
    CANDIDATES.add(ballot.written);
    Ok(out.write_all(&text)?)
}
