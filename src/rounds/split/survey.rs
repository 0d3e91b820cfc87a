//! Samples the input, so that blocks can be sized and balanced whatever its IDs are.
//!
//! Mapper: input text to one `Sketch` for block 0. Reducer: those to one. Memory: the sample, a few megabytes.
//! A sample keeps the items with the smallest hashes, so it is the same however the parsed text was cut.

use anyhow::Result;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::formats::{Batch, Role};
use crate::graph::ids::{Names, TEXT, Token};
use crate::rounds::plan::Plan;
use crate::rounds::records::{Packed, Section, Source, Writer};
use crate::rounds::task::Task;

pub struct Item {
    /// A link's source and target, an ID and its name, or one ID twice.
    pub ids: [Box<[u8]>; 2],
    /// How often it occurred.
    pub count: u64,
}

impl Item {
    fn bytes(&self) -> usize {
        96 + self.ids[0].len() + self.ids[1].len()
    }
}

pub struct Sample {
    pub items: HashMap<u64, Item>,
    /// Every item with a hash below this is in the sample.
    threshold: u64,
    bytes: usize,
}

impl Default for Sample {
    fn default() -> Self {
        Sample { items: HashMap::default(), threshold: u64::MAX, bytes: 0 }
    }
}

impl Sample {
    /// How many distinct items each sampled one stands for.
    pub fn scale(&self) -> f64 {
        u64::MAX as f64 / self.threshold as f64
    }

    #[inline]
    fn offer(&mut self, hash: u64, tokens: [Token; 2], texts: &Names, room: usize) {
        if hash < self.threshold {
            let spell = |token| texts.spell(token, &mut itoa::Buffer::new()).into();
            self.add(hash, 1, || tokens.map(spell), room);
        }
    }

    fn add(&mut self, hash: u64, count: u64, ids: impl FnOnce() -> [Box<[u8]>; 2], room: usize) {
        let item = self.items.entry(hash).or_insert_with(|| Item { ids: ids(), count: 0 });
        self.bytes += if item.count == 0 { item.bytes() } else { 0 };
        item.count += count;
        if self.bytes > room + room / 2 {
            self.prune(room);
        }
    }

    fn prune(&mut self, room: usize) {
        let mut sizes: Vec<(u64, usize)> = self.items.iter().map(|(&hash, item)| (hash, item.bytes())).collect();
        sizes.sort_unstable();
        self.bytes = 0;
        for (hash, bytes) in sizes {
            if hash >= self.threshold || self.bytes + bytes > room {
                self.threshold = self.threshold.min(hash);
                break;
            }
            self.bytes += bytes;
        }
        self.items.retain(|&hash, _| hash < self.threshold);
    }

    fn merge(&mut self, other: Sample, room: usize) {
        self.threshold = self.threshold.min(other.threshold);
        other.items.into_iter().for_each(|(hash, item)| self.add(hash, item.count, || item.ids, usize::MAX / 2));
        self.prune(room);
    }

    pub fn sorted(&self) -> Vec<(&u64, &Item)> {
        let mut items: Vec<_> = self.items.iter().collect();
        items.sort_unstable_by_key(|(hash, _)| **hash);
        items
    }
}

impl Packed for Sample {
    fn pack(&self, out: &mut Writer) -> Result<()> {
        let items = self.sorted();
        let counts: Vec<[u64; 2]> = items.iter().map(|(hash, item)| [**hash, item.count]).collect();
        let ids: Names = items.iter().flat_map(|(_, item)| &item.ids).collect();
        (self.threshold, (counts, ids)).pack(out)
    }

    fn unpack(input: &mut impl Source) -> Result<Self> {
        let (threshold, (counts, ids)): (_, (Vec<[u64; 2]>, Names)) = Packed::unpack(input)?;
        let item = |(index, [hash, count]): (u32, [u64; 2])| {
            (hash, Item { ids: [ids.get(2 * index).into(), ids.get(2 * index + 1).into()], count })
        };
        Ok(Sample { items: (0..).zip(counts).map(item).collect(), threshold, bytes: 0 })
    }
}

#[derive(Default)]
pub struct Sketch {
    pub links: Sample,
    /// A node's count is its degree.
    pub nodes: Sample,
    /// The IDs in side files.
    pub side: Sample,
    /// The bytes of the graph's text that were parsed, and that were left out.
    pub parsed_bytes: u64,
    pub unparsed_bytes: u64,
}
crate::packed!(Sketch { links, nodes, side, parsed_bytes, unparsed_bytes });

/// SplitMix64's finalizer.
#[inline]
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

impl Sketch {
    fn add(&mut self, batch: &Batch, room: usize) {
        let texts = &batch.texts;
        let hash = |token: Token| match token.checked_sub(TEXT) {
            Some(index) => xxh3_64(texts.get(index)),
            None => mix(u64::from(token).wrapping_add(0x9e37_79b9_7f4a_7c15)),
        };
        if batch.role == Role::Names {
            return batch.pairs.iter().for_each(|&pair| self.side.offer(hash(pair[0]), pair, texts, room));
        }
        let (ids, lone) = match batch.role {
            Role::Graph => (&mut self.nodes, &batch.nodes[..]),
            _ => (&mut self.side, &[batch.pairs.as_flattened(), &batch.nodes].concat()[..]),
        };
        lone.iter().for_each(|&token| ids.offer(hash(token), [token; 2], texts, room));
        if batch.role == Role::Graph {
            for &[source, target] in &batch.pairs {
                let (from, to) = (hash(source), hash(target));
                self.nodes.offer(from, [source; 2], texts, room);
                self.nodes.offer(to, [target; 2], texts, room);
                self.links.offer(mix(from ^ to.rotate_left(21)), [source, target], texts, room);
            }
        }
    }

    fn merge(&mut self, other: Sketch, room: usize) {
        self.links.merge(other.links, room);
        self.nodes.merge(other.nodes, room);
        self.side.merge(other.side, room);
        self.parsed_bytes += other.parsed_bytes;
        self.unparsed_bytes += other.unparsed_bytes;
    }
}

/// The bytes of one sample: about a thousand items for each block.
fn room(plan: &Plan) -> usize {
    (plan.estimated_blocks as usize * (128 << 10)).min(plan.memory.0 as usize / 64).clamp(512 << 10, 8 << 20)
}

/// Of a large input, one part in so many is parsed. A smaller part would say too little about the nodes with few links.
/// Where that has misled the planner, all of it is.
fn one_in(plan: &Plan) -> u32 {
    const ENOUGH_LINKS: f64 = 4e6;
    if plan.state.overflows > 0 { 1 } else { ((plan.estimated_links / ENOUGH_LINKS) as u32).clamp(1, 8) }
}

pub fn sample(Task { plan, out, files, .. }: &mut Task) -> Result<()> {
    let add = |sketch: &mut Sketch, batch: &mut Batch| {
        sketch.add(batch, room(plan));
        Ok(())
    };
    let (sketches, tally) = files.read_sample(one_in(plan), Sketch::default, add, |()| Ok(()))?;
    let mut all = Sketch {
        parsed_bytes: tally.parsed_bytes as u64,
        unparsed_bytes: tally.unparsed_bytes as u64,
        ..Sketch::default()
    };
    for sketch in sketches {
        all.merge(sketch, room(plan));
    }
    out.send_unnumbered(0, Section::Sketch, "", &all)
}

pub fn merge(Task { plan, input, out, .. }: &mut Task) -> Result<()> {
    let mut all = Sketch::default();
    input.next_block()?;
    while let Some(sketch) = input.take(Section::Sketch)? {
        all.merge(sketch, room(plan));
    }
    out.send(0, Section::Sketch, "", &all)
}
