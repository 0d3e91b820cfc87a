//! Orders a whole graph's linking nodes so that links stay within the cache.
//!
//! IDs in crawl order have that property already. Shuffled IDs make every link a cache miss in every sweep. Where hubs
//! send most links, it is enough to put them together. Elsewhere, one breadth-first walk wins back what locality the
//! graph has.

use super::subgraph::{self, DANGLING};
use crate::graph::{BitSet, Csr};

/// Below this, the ranks fit the cache in any order.
const MANY_NODES: u32 = 1 << 17;
const NEAR: u32 = 1 << 14;

/// Each node's slot, given the `in_lists`.
pub fn slots(in_lists: &Csr, link_counts: &[u32]) -> Vec<u32> {
    let mut slots = subgraph::slots(link_counts.iter().map(|&links| links > 0));
    if in_lists.count() >= MANY_NODES && !is_local(in_lists) {
        // The walk goes against the links and is taken backwards, so that a sweep tends to meet sources first.
        let order = hubs_last(link_counts, in_lists.items.len()).unwrap_or_else(|| walk(in_lists));
        let linking = order.into_iter().rev().filter(|&node| link_counts[node as usize] > 0);
        linking.zip(0..DANGLING).for_each(|(node, slot)| slots[node as usize] = slot);
    }
    slots
}

/// Every node, with the hubs at the end; none if those send less than two thirds of the `links`.
fn hubs_last(link_counts: &[u32], links: usize) -> Option<Vec<u32>> {
    let is_hub = |count: u32| count as usize * link_counts.len() > 2 * links;
    let from_hubs: usize = link_counts.iter().map(|&count| if is_hub(count) { count as usize } else { 0 }).sum();
    (3 * from_hubs >= 2 * links).then(|| {
        let (hubs, mut order): (Vec<u32>, _) =
            (0..link_counts.len() as u32).partition(|&node| is_hub(link_counts[node as usize]));
        order.extend(hubs);
        order
    })
}

fn is_local(lists: &Csr) -> bool {
    let sampled = (0..lists.count()).step_by(257);
    let links = sampled.flat_map(|node| lists.get(node).iter().take(8).map(move |source| source.abs_diff(node) < NEAR));
    links.map(|is_near| if is_near { 1 } else { -1 }).sum::<i64>() > 0
}

/// Every node, in breadth-first order.
fn walk(lists: &Csr) -> Vec<u32> {
    const BATCH: usize = 32;
    let (mut seen, mut order, mut done) = (BitSet::new(lists.count() as usize), Vec::new(), 0);
    let mut batch = Vec::new();
    for root in 0..lists.count() {
        order.extend(seen.claim(root).then_some(root));
        while done < order.len() {
            batch.extend(order[done..].iter().take(BATCH).map(|&node| lists.get(node)));
            done += batch.len();
            Csr::touch(&batch);
            batch.drain(..).for_each(|list| order.extend(list.iter().filter(|&&node| seen.claim(node))));
        }
    }
    order
}
