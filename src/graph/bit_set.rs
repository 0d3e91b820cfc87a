//! A set of nodes, one bit each.

#[derive(Default)]
pub struct BitSet {
    pub words: Vec<u64>,
}

impl BitSet {
    pub fn new(nodes: usize) -> BitSet {
        BitSet { words: vec![0; nodes.div_ceil(64)] }
    }

    #[inline]
    pub fn contains(&self, node: u32) -> bool {
        self.words[node as usize / 64] >> (node % 64) & 1 == 1
    }

    #[inline]
    pub fn insert(&mut self, node: u32) {
        self.words[node as usize / 64] |= 1 << (node % 64);
    }

    #[inline]
    pub fn remove(&mut self, node: u32) {
        self.words[node as usize / 64] &= !(1 << (node % 64));
    }

    /// In order.
    pub fn members(&self) -> impl Iterator<Item = u32> {
        (0..).step_by(64).zip(&self.words).flat_map(|(first, &word)| ones(word).map(move |bit| first + bit))
    }

    /// Adds `node`, and returns whether it is new.
    #[inline]
    pub fn claim(&mut self, node: u32) -> bool {
        let (word, bit) = (&mut self.words[node as usize / 64], 1 << (node % 64));
        let is_new = *word & bit == 0;
        if is_new {
            *word |= bit;
        }
        is_new
    }
}

/// The places of the bits that are set in `word`, from the lowest.
#[inline]
pub fn ones(word: u64) -> impl Iterator<Item = u32> {
    let rests = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
    rests.take_while(|&word| word != 0).map(u64::trailing_zeros)
}
