//! Recommendations and their evaluation as library calls.

use itertools::Itertools;

use super::evaluate::{Outcome, TESTED_USERS, outcomes};
use super::listed::{Listed, PairLists};
use super::one_block::{self, SideLists};
use super::options::{Bipartite, Fill, Follows, Recommend, Rules, ScoreName, Trial};
use crate::base::failure::{Cause, Failure};
use crate::graph::{Csr, Graph};
use crate::jobs::context::{Context, GraphView, RowSink, Stats};
use crate::kernels::recommend::Suggestions;
use crate::rounds::counters::Totals;
use crate::rounds::job::Job;

/// The options of `hoprank recommend`, with nodes in place of side files.
#[derive(Clone, Debug)]
pub struct Options {
    pub score: ScoreName,
    /// Suggestions for each user.
    pub top: usize,
    /// Suggest only those with at least so many mutual friends.
    pub min_mutual: u32,
    /// The walk goes through so many of each user's nearest nodes. The default is 100.
    pub via: Option<u32>,
    /// List up to so many mutual friends for each suggestion.
    pub explain: usize,
    /// Count the mutual friends of each suggestion, where they are not the score itself.
    pub count_mutual: bool,
    pub fill: Option<Fill>,
    pub follows: Follows,
    pub bipartite: Option<Bipartite>,
    /// Compute for these users only.
    pub users: Option<Vec<u32>>,
    /// Nodes never to suggest to anyone.
    pub banned: Vec<u32>,
    /// Pairs never to suggest to each other.
    pub excluded: Vec<[u32; 2]>,
    /// `[user, candidate]` suggestions never to make again.
    pub shown: Vec<[u32; 2]>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            score: ScoreName::Mutual,
            top: 10,
            min_mutual: 1,
            via: None,
            explain: 0,
            count_mutual: false,
            fill: None,
            follows: Follows::Friends,
            bipartite: None,
            users: None,
            banned: Vec::new(),
            excluded: Vec::new(),
            shown: Vec::new(),
        }
    }
}

/// The edges that [`evaluate`] has each score find.
#[derive(Clone, Copy, Debug)]
pub enum TestEdges<'a> {
    /// This `share` of the graph's own, picked by `seed`.
    Hidden { share: f64, seed: u64 },
    /// Those of these `[source, target]` pairs that the graph lacks.
    Listed(&'a [[u32; 2]]),
}

/// Suggests friends for the users of `graph`. Batches are by user in ID order.
pub fn run<S: RowSink<Suggestions> + Send>(
    graph: &Graph,
    options: &Options,
    context: &Context,
    sink: &mut S,
) -> Result<Stats, S::Error> {
    Ok(Stats::from_totals(&run_job(graph, options, None, context, sink)?))
}

/// Compares all scores, as `hoprank evaluate` does. `score`, `explain`, `fill` and `bipartite` must be the defaults.
pub fn evaluate(graph: &Graph, options: &Options, test: TestEdges, context: &Context) -> Result<Vec<Outcome>, Failure> {
    let Options { score: ScoreName::Mutual, explain: 0, fill: None, bipartite: None, .. } = options else {
        return Err(Cause::Usage.failure("`evaluate` takes no `score`, `explain`, `fill` or `bipartite`"));
    };
    let totals = run_job(graph, options, Some(test), context, &mut Vec::new())?;
    match totals.get(TESTED_USERS) {
        0 => Err(Cause::BadData.failure("no user has a test edge to find")),
        _ => Ok(outcomes(options.top, &totals)),
    }
}

fn run_job<S: RowSink<Suggestions> + Send>(
    graph: &Graph,
    options: &Options,
    test: Option<TestEdges>,
    context: &Context,
    sink: &mut S,
) -> Result<Totals, S::Error> {
    let (trial, tested) = match test {
        None => (None, &[][..]),
        Some(TestEdges::Listed(edges)) => (Some((0.0, 0)), edges),
        Some(TestEdges::Hidden { share, seed }) if share > 0.0 && share < 1.0 => (Some((share, seed)), &[][..]),
        Some(_) => return Err(Cause::Usage.failure("`share` must be between 0 and 1").into()),
    };
    let Options { score, top, min_mutual, via, explain, fill, follows, bipartite, .. } = *options;
    if top == 0 || via == Some(0) || (bipartite.is_some() && follows != Follows::Friends) {
        return Err(Cause::Usage.failure("`top` and `via` must be above 0, and `bipartite` excludes `follows`").into());
    }
    let rules = Rules { top, min_mutual, via, follows, users: Vec::new(), exclude: Vec::new(), shown: Vec::new() };
    let trial = trial.map(|(hide, seed)| Trial { hide, seed, test: Vec::new() });
    let job = Recommend { score, explain, fill, bipartite, rules, trial };
    job.check(false).map_err(Failure::from)?;

    let graph = GraphView::borrow(graph);
    graph.check_nodes("users", options.users.as_deref().unwrap_or_default())?;
    graph.check_nodes("banned", &options.banned)?;
    for (name, pairs) in [("excluded", &options.excluded[..]), ("shown", &options.shown), ("test", tested)] {
        graph.check_nodes(name, pairs.as_flattened())?;
    }
    let ((), totals) = context.run(|call| {
        let size = graph.compute_size();
        call.check_memory(job.footprints(call.threads).0, size)?;
        let sort_nodes = |nodes: &Vec<u32>| nodes.iter().copied().sorted_unstable().dedup().collect();
        let build_lists = |pairs: &[[u32; 2]], is_symmetric: bool| {
            let reversed = pairs.iter().filter(|_| is_symmetric).map(|&[a, b]| [b, a]);
            Csr::from_pairs(pairs.iter().copied().chain(reversed).collect())
        };
        let side = SideLists {
            listed: Listed { users: options.users.as_ref().map(sort_nodes), banned: sort_nodes(&options.banned) },
            pairs: PairLists {
                excluded: build_lists(&options.excluded, bipartite != Some(Bipartite::Items)),
                shown: build_lists(&options.shown, false),
                tested: build_lists(tested, follows != Follows::Directed),
            },
            size,
        };
        one_block::search(&job, graph, side, options.count_mutual, call, sink)
    })?;
    Ok(totals)
}
