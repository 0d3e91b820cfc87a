//! Seeded random graphs.

use fastrand::Rng;
use itertools::Itertools;

pub type Edge = (String, String);

/// IDs of one of several kinds, which take different paths through the code.
pub fn ids(rng: &mut Rng, count: usize) -> Vec<String> {
    let style = rng.u8(..4);
    let id = |index: usize| match if style == 3 { index % 6 } else { style.into() } {
        0 => index.to_string(),
        1 => (index * 2_999_999 % 2_147_483_647).to_string(),
        2 => format!("n{index}"),
        3 => format!("-{index}"),
        4 => format!("0{index}"),
        _ => format!("{index}000000000000000000000"),
    };
    (0..count).map(id).collect()
}

/// A small graph, with repeats and self-loops.
pub fn small(rng: &mut Rng) -> Vec<Edge> {
    let count = rng.usize(2..40);
    let ids = ids(rng, count);
    (0..rng.usize(1..4 * count)).map(|_| (ids[rng.usize(..count)].clone(), ids[rng.usize(..count)].clone())).collect()
}

/// Hubs that overlap, and are large enough to be shared and to need wide votes, over a sparse background.
pub fn with_hubs(rng: &mut Rng) -> Vec<Edge> {
    let count = rng.usize(420..520);
    let ids = ids(rng, count);
    let mut edges = Vec::new();
    for share in [0.8, 0.6, 0.35, 0.3] {
        let hub = rng.usize(..count);
        for other in (0..count).filter(|_| rng.f64() < share) {
            edges.extend([(hub, other), (other, hub)]);
        }
    }
    edges.extend((0..count).map(|_| (rng.usize(..count), rng.usize(..count))));
    rng.shuffle(&mut edges);
    edges.into_iter().map(|(a, b)| (ids[a].clone(), ids[b].clone())).collect()
}

/// Celebrities who know each other, and fans who each know a few of them, or many, and seldom another fan.
pub fn with_celebrities(rng: &mut Rng) -> Vec<Edge> {
    let (celebrities, count) = (rng.usize(14..24), rng.usize(600..1100));
    let mut ids = ids(rng, count);
    rng.shuffle(&mut ids);
    let mut edges: Vec<(usize, usize)> = (0..celebrities).array_combinations().map(|[a, b]| (a, b)).collect();
    for fan in celebrities..count {
        let known = if rng.u8(..10) == 0 { 16 } else { rng.usize(1..7) };
        edges.extend((0..known).map(|_| (fan, rng.usize(..celebrities))));
        edges.extend((rng.u8(..8) == 0).then(|| (fan, rng.usize(..count))));
    }
    edges.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).map(|(a, b)| (ids[a].clone(), ids[b].clone())).collect()
}

/// Like a crawl: most links stay near their source, a few go anywhere, and a fifth of the pages have none.
pub fn crawl(seed: u64, pages: usize, links: usize) -> Vec<Edge> {
    let mut rng = Rng::with_seed(seed);
    let link = |_| {
        let source = rng.usize(..pages / 5) * 5 + rng.usize(..4);
        let target = if rng.u8(..20) == 0 { rng.usize(..pages) } else { (source / 50 * 50 + rng.usize(..50)) % pages };
        (source.to_string(), target.to_string())
    };
    (0..links).map(link).collect()
}

pub fn nodes(edges: &[Edge]) -> Vec<String> {
    edges.iter().flat_map(|(a, b)| [a, b]).unique().cloned().collect()
}

pub fn tsv(edges: &[Edge]) -> String {
    edges.iter().map(|(source, target)| format!("{source}\t{target}\n")).collect()
}

/// Options for how to run, none of which may change the answer.
pub fn any_plan(rng: &mut Rng) -> String {
    format!("-q --no-header --blocks {} --threads {}", [1, 1, 2, 3, 7][rng.usize(..5)], rng.usize(1..5))
}
