//! The three jobs as their definitions read, with no thought for speed and no code from the library.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

use crate::graphs::{Edge, nodes};

/// An ID that sorts in ID order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id<'a> {
    Integer(i128, &'a str),
    Text(&'a str),
}

pub fn id(text: &str) -> Id<'_> {
    text.parse::<i128>().ok().filter(|value| value.to_string() == text).map_or(Id::Text(text), |v| Id::Integer(v, text))
}

impl<'a> Id<'a> {
    fn text(self) -> &'a str {
        let (Id::Integer(_, text) | Id::Text(text)) = self;
        text
    }
}

type Neighbours<'a> = BTreeMap<Id<'a>, BTreeSet<Id<'a>>>;

fn neighbours(edges: &[Edge], forward: bool, backward: bool) -> Neighbours<'_> {
    let mut lists: Neighbours = edges.iter().flat_map(|(a, b)| [(id(a), [].into()), (id(b), [].into())]).collect();
    for (a, b) in edges.iter().filter(|(a, b)| a != b) {
        lists.get_mut(&id(a)).unwrap().extend(forward.then(|| id(b)));
        lists.get_mut(&id(b)).unwrap().extend(backward.then(|| id(a)));
    }
    lists
}

#[derive(Clone)]
pub struct Recommend {
    /// `popular` is no score at all.
    pub score: &'static str,
    /// A value of `--follows`, or of `--bipartite`.
    pub follows: &'static str,
    pub top: usize,
    pub min_mutual: usize,
    pub explain: usize,
    pub via: usize,
    pub fill: bool,
    pub users: Option<Vec<String>>,
    pub excluded: Vec<Edge>,
    pub banned: Vec<String>,
    pub shown: Vec<Edge>,
}

/// A candidate's voters, each with its vote.
type Votes<'a> = BTreeMap<Id<'a>, Vec<(Id<'a>, f64)>>;

fn votes<'a>(voters: impl Iterator<Item = (Id<'a>, f64)>, lists: &Neighbours<'a>) -> Votes<'a> {
    let mut votes = Votes::new();
    for (voter, weight) in voters {
        let list = &lists[&voter];
        list.iter().for_each(|&other| votes.entry(other).or_default().push((voter, weight / list.len() as f64)));
    }
    votes
}

fn total(votes: &[(Id, f64)]) -> f64 {
    votes.iter().map(|vote| vote.1).sum()
}

/// Best first. The sort is stable, so ties stay in ID order.
fn ranked<T>(scored: impl Iterator<Item = (f64, T)>) -> impl Iterator<Item = (f64, T)> {
    scored.sorted_by_key(|row| -(row.0.ln() * 1e10).round() as i64)
}

impl Recommend {
    pub fn plain(top: usize) -> Recommend {
        let (explain, fill, users, excluded, banned, shown) = Default::default();
        let (score, follows) = ("mutual", "friends");
        Recommend { score, follows, top, min_mutual: 1, explain, via: 100, fill, users, excluded, banned, shown }
    }

    pub fn rows(&self, edges: &[Edge]) -> String {
        let is_bipartite = ["items", "similar"].contains(&self.follows);
        let friends = self.follows == "friends";
        let (mut outward, mut inward) = (neighbours(edges, true, friends), neighbours(edges, friends, true));
        for (node, _) in edges.iter().filter(|(a, b)| a == b && is_bipartite) {
            outward.get_mut(&id(node)).unwrap().insert(id(node));
            inward.get_mut(&id(node)).unwrap().insert(id(node));
        }
        if self.follows == "mutual" {
            outward.iter_mut().for_each(|(node, list)| list.retain(|other| inward[node].contains(other)));
            inward = outward.clone();
        }
        // The lists of the users, of their friends, and of who has each candidate for a friend.
        let (own_lists, second_lists, fans) = match self.follows {
            "items" => (&outward, &inward, &inward),
            "similar" => (&inward, &outward, &inward),
            _ => (&outward, &outward, &inward),
        };
        let reversed = self.excluded.iter().filter(|_| self.follows != "items").map(|(a, b)| (id(b), id(a)));
        let excluded: BTreeSet<_> = self.excluded.iter().map(|(a, b)| (id(a), id(b))).chain(reversed).collect();
        let shown: BTreeSet<_> = self.shown.iter().map(|(a, b)| (id(a), id(b))).collect();
        let popular = fans.iter().filter(|(_, fans)| self.fill && !fans.is_empty());
        let popular = ranked(popular.map(|(&node, fans)| (fans.len() as f64, node))).map(|row| row.1).collect_vec();
        let users: BTreeSet<Id> = match &self.users {
            Some(users) => users.iter().map(|user| id(user)).collect(),
            None => own_lists.iter().filter(|(_, own)| !is_bipartite || !own.is_empty()).map(|row| *row.0).collect(),
        };

        let (mut rows, nobody) = (String::new(), BTreeSet::new());
        for user in users {
            let own = own_lists.get(&user).unwrap_or(&nobody);
            let mut candidates = votes(own.iter().map(|&friend| (friend, 1.0)), second_lists);
            if self.score == "walk" {
                let near = candidates.iter().filter(|row| *row.0 != user).map(|(&node, votes)| (total(votes), node));
                let nearest = ranked(near).take(self.via).map(|(near, node)| (node, near)).sorted_by_key(|row| row.0);
                candidates = votes(nearest, own_lists);
            }
            let is_excluded =
                |other: Id| excluded.contains(&(user, other)) || self.banned.iter().any(|b| b == other.text());
            let is_allowed = |other: Id| {
                let is_known =
                    (other == user && self.follows != "items") || (own.contains(&other) && self.follows != "similar");
                !is_known && !is_excluded(other) && !shown.contains(&(user, other))
            };
            candidates
                .retain(|&other, votes| is_allowed(other) && votes.len() >= self.min_mutual && self.score != "popular");
            let score = |other: &Id, votes: &[(Id, f64)]| match self.score {
                "mutual" => votes.len() as f64,
                "jaccard" => votes.len() as f64 / (own.len() + fans[other].len() - votes.len()) as f64,
                "adamic-adar" => votes.iter().map(|vote| 1.0 / vote.1.recip().round().max(2.0).ln()).sum(),
                _ => total(votes),
            };
            let scored = ranked(candidates.iter().map(|(&other, votes)| (score(&other, votes), (other, &votes[..]))));
            let filling = popular.iter().filter(|&&other| is_allowed(other) && !candidates.contains_key(&other));
            for (score, (other, votes)) in scored.chain(filling.map(|&other| (0.0, (other, &[][..])))).take(self.top) {
                let named = votes.iter().filter(|vote| is_bipartite || !is_excluded(vote.0)).take(self.explain);
                let named: String = named.map(|vote| format!("\t{}", vote.0.text())).collect();
                rows += &format!("{}\t{}\t{score}{named}\n", user.text(), other.text());
            }
        }
        rows
    }
}

/// The rows with their paths, for every degree.
pub fn degrees<'a>(edges: &'a [Edge], sources: &'a [String], directed: bool) -> Vec<(usize, Vec<&'a str>)> {
    degrees_avoiding_hubs(edges, sources, directed, usize::MAX)
}

pub fn degrees_avoiding_hubs<'a>(
    edges: &'a [Edge],
    sources: &'a [String],
    directed: bool,
    max_links: usize,
) -> Vec<(usize, Vec<&'a str>)> {
    let (before, after, mut rows) =
        (neighbours(edges, !directed, true), neighbours(edges, true, !directed), Vec::new());
    for source in sources.iter().map(|source| id(source)).sorted().dedup() {
        let mut paths = BTreeMap::from([(source, vec![source.text()])]);
        for degree in 1.. {
            let reach = |(&node, before): (&Id<'a>, &BTreeSet<Id>)| {
                let mut passable =
                    before.iter().filter(|&&previous| previous == source || after[&previous].len() <= max_links);
                let path = passable.find_map(|previous| paths.get(previous).filter(|path| path.len() == degree))?;
                Some((node, [&path[..], &[node.text()]].concat()))
            };
            let reached: Vec<_> =
                before.iter().filter(|(node, _)| !paths.contains_key(node)).filter_map(reach).collect();
            if reached.is_empty() {
                break;
            }
            rows.extend(reached.iter().map(|(_, path)| (degree, path.clone())));
            paths.extend(reached);
        }
    }
    rows
}

pub fn degree_rows(rows: impl IntoIterator<Item = (usize, Vec<impl AsRef<str>>)>, paths: bool) -> String {
    let row = |(degree, path): (usize, Vec<_>)| {
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        let tail: String = path.iter().filter(|_| paths).map(|node| format!("\t{node}")).collect();
        format!("{}\t{}\t{degree}{tail}\n", path[0], path[degree])
    };
    rows.into_iter().map(row).collect()
}

pub type Ranks = HashMap<String, f64>;

pub struct PageRank {
    pub damping: f64,
    pub iterations: usize,
    /// One for each edge; none for an unweighted graph.
    pub weights: Vec<f64>,
    pub undirected: bool,
    pub seeds: Ranks,
    pub extra_nodes: Vec<String>,
}

impl PageRank {
    /// With enough iterations for every digit.
    pub fn plain() -> PageRank {
        let (weights, undirected, seeds, extra_nodes) = Default::default();
        PageRank { damping: 0.85, iterations: 250, weights, undirected, seeds, extra_nodes }
    }

    pub fn ranks(&self, edges: &[Edge]) -> Ranks {
        let names: Vec<String> = nodes(edges).into_iter().chain(self.extra_nodes.clone()).unique().collect();
        let (count, number) = (names.len(), names.iter().zip(0..).collect::<HashMap<_, usize>>());
        let mut links: BTreeMap<(usize, usize), f64> = BTreeMap::new();
        for (index, (a, b)) in edges.iter().enumerate() {
            let both = [(number[a], number[b]), (number[b], number[a])];
            for link in both.into_iter().take(if self.undirected { 2 } else { 1 }).unique() {
                let weight = links.entry(link).or_default();
                *weight = self.weights.get(index).map_or(1.0, |more| *weight + more);
            }
        }
        let mut totals = vec![0.0; count];
        links.iter().for_each(|(&(source, _), weight)| totals[source] += weight);
        let chance = |name: &String| match self.seeds.is_empty() {
            true => 1.0 / count as f64,
            false => self.seeds.get(name).unwrap_or(&0.0) / self.seeds.values().sum::<f64>(),
        };
        let (chances, mut ranks): (Vec<f64>, _) = (names.iter().map(chance).collect(), vec![1.0 / count as f64; count]);
        for _ in 0..self.iterations {
            let dangling: f64 = (0..count).filter(|&node| totals[node] == 0.0).map(|node| ranks[node]).sum();
            let mut next: Vec<f64> =
                chances.iter().map(|v| (self.damping * dangling + 1.0 - self.damping) * v).collect();
            for (&(source, target), weight) in links.iter().filter(|(_, weight)| **weight > 0.0) {
                next[target] += self.damping * ranks[source] * weight / totals[source];
            }
            ranks = next;
        }
        names.into_iter().zip(ranks).collect()
    }
}

pub fn parse_ranks(text: &str) -> Vec<(String, f64)> {
    let row =
        |line: &str| line.split('\t').next_tuple().map(|(node, rank)| (node.into(), rank.parse().unwrap())).unwrap();
    text.lines().map(row).collect()
}

/// The L1 distance of printed ranks from the expected ones, whose nodes they must have.
#[track_caller]
pub fn distance(text: &str, expected: &Ranks) -> f64 {
    let ranks = parse_ranks(text);
    assert_eq!(ranks.iter().map(|row| &row.0).sorted().collect_vec(), expected.keys().sorted().collect_vec());
    ranks.iter().map(|(node, rank)| (rank - expected[node]).abs()).sum()
}

/// Checks recommendations, whose scores may differ in the last digits.
#[track_caller]
pub fn assert_same_rows(got: &str, expected: &str, context: &str) {
    for (got, expected) in got.lines().zip(expected.lines()) {
        let (mut a, mut b): (Vec<&str>, Vec<&str>) = (got.split('\t').collect(), expected.split('\t').collect());
        let gap = a.remove(2).parse::<f64>().unwrap() - b.remove(2).parse::<f64>().unwrap();
        assert!(a == b && gap.abs() < 1e-9, "{context}\n     got {got}\nexpected {expected}");
    }
    assert_eq!(got.lines().count(), expected.lines().count(), "{context}");
}
