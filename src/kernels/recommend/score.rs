//! The scores: what a friend's vote is, and what a candidate's votes are worth.
//!
//! Most candidates lose, so each score has a *gate*, a cheap test that every winner passes. Votes come in a narrow
//! type for users with few friends, which keeps the tallies in the cache, and a wide one for the rest.
//!
//! A sum of weights is defined as the exact sum rounded to 12 digits. Then 1/2 + 1/3 + 1/6 ties with 1/2 + 1/2.

use std::marker::PhantomData;
use std::ops::Add;
use std::sync::OnceLock;

use bytemuck::Zeroable;
use foldhash::HashMap;

use super::tile::Tile;
use super::top::Pick;
use crate::base::fixed_point::Fixed;

/// A user with more friends than this needs wide votes.
pub const NARROW_DEGREE: u32 = u8::MAX as u32;

pub trait Votes: Copy + Zeroable + PartialOrd + Add<Output = Self> + Send + Sync {}
impl<T: Copy + Zeroable + PartialOrd + Add<Output = T> + Send + Sync> Votes for T {}

/// The voters of one ranking, and the entry of the first.
#[derive(Clone, Copy)]
pub struct Electorate<'a> {
    pub all: &'a [u32],
    pub first_entry: usize,
}

impl Electorate<'_> {
    /// Each voter with its entry.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (u32, usize)> {
        self.all.iter().copied().zip(self.first_entry..)
    }
}

pub trait Scorer: Sync {
    type Votes: Votes;
    type Gate: Copy;
    /// Whether the order of candidates depends on who the user is. If so, it does not within one level.
    const HAS_LEVELS: bool = false;
    const VOTES_ARE_EQUAL: bool = true;

    /// What a voter gives to each on its list. `entry` is its place in the tile's `friends`, if it is one user's.
    fn vote(&self, voter: u32, entry: usize) -> Self::Votes;
    /// The gate for beating `worst`, for a user with `degree` friends. No gate lets zero votes pass.
    fn gate(&self, worst: Option<Pick>, degree: usize) -> Self::Gate;
    /// No candidate with fewer votes passes.
    fn floor(gate: &Self::Gate) -> Self::Votes;
    fn passes(&self, gate: &Self::Gate, votes: Self::Votes, node: u32) -> bool;
    /// The score, given that `voters` cast the votes; none if there are too few mutual friends.
    fn score(&self, votes: Self::Votes, node: u32, voters: Electorate) -> Option<f64>;

    /// The candidate's level, and what orders it there for any user who has `voters` as friends.
    fn standing(&self, votes: Self::Votes, node: u32, voters: Electorate) -> Option<(usize, f64)> {
        Some((0, self.score(votes, node, voters)?))
    }
}

pub trait Count: Votes + Into<u32> + TryFrom<u32> + From<u8> {
    fn at_most(count: u32) -> Self {
        Self::try_from(count).unwrap_or(Self::from(u8::MAX))
    }
}
impl Count for u8 {}
impl Count for u32 {}

pub struct Mutual<V> {
    least: u32,
    votes: PhantomData<V>,
}

impl<V> Mutual<V> {
    pub fn new(min_mutual: u32) -> Self {
        Mutual { least: min_mutual.max(1), votes: PhantomData }
    }
}

impl<V: Count> Scorer for Mutual<V> {
    type Votes = V;
    /// The least `count << 32 | !node` that wins.
    type Gate = u64;

    fn vote(&self, _: u32, _: usize) -> V {
        V::from(1)
    }

    #[inline]
    fn gate(&self, worst: Option<Pick>, _: usize) -> u64 {
        worst.map_or(u64::from(self.least) << 32, |worst| {
            (u64::from(worst.score() as u32) << 32 | u64::from(!worst.node())) + 1
        })
    }

    fn floor(gate: &u64) -> V {
        V::at_most((gate >> 32) as u32)
    }

    #[inline(always)]
    fn passes(&self, gate: &u64, votes: V, node: u32) -> bool {
        u64::from(votes.into()) << 32 | u64::from(!node) >= *gate
    }

    fn score(&self, votes: V, _: u32, _: Electorate) -> Option<f64> {
        (votes.into() >= self.least).then(|| votes.into().into())
    }
}

pub struct Jaccard<'a, V> {
    mutual: Mutual<V>,
    sizes: &'a [u32],
}

impl<'a, V> Jaccard<'a, V> {
    pub fn new(min_mutual: u32, tile: &'a Tile<'a>) -> Self {
        Jaccard { mutual: Mutual::new(min_mutual), sizes: tile.sizes }
    }
}

/// `count / (degree + size - count) >= worst`, solved for `size`.
#[derive(Clone, Copy)]
pub struct JaccardGate {
    least: u32,
    slope: f32,
    degree: f32,
}

impl<V: Count> Scorer for Jaccard<'_, V> {
    type Votes = V;
    type Gate = JaccardGate;
    const HAS_LEVELS: bool = true;

    fn vote(&self, voter: u32, entry: usize) -> V {
        self.mutual.vote(voter, entry)
    }

    #[inline]
    fn gate(&self, worst: Option<Pick>, degree: usize) -> JaccardGate {
        let score = worst.map_or(1e-12, |worst| worst.score() * (1.0 - 1e-5));
        let least = self.mutual.least.max((score * degree as f64) as u32 + 1);
        JaccardGate { least, slope: (1.0 + 1.0 / score) as f32, degree: degree as f32 }
    }

    fn floor(gate: &JaccardGate) -> V {
        V::at_most(gate.least)
    }

    #[inline(always)]
    fn passes(&self, gate: &JaccardGate, votes: V, node: u32) -> bool {
        votes.into() as i32 as f32 * gate.slope >= gate.degree + self.sizes[node as usize] as i32 as f32
    }

    fn score(&self, votes: V, node: u32, voters: Electorate) -> Option<f64> {
        let mutual = self.mutual.score(votes, node, voters)?;
        Some(mutual / (voters.all.len() as f64 + f64::from(self.sizes[node as usize]) - mutual))
    }

    fn standing(&self, votes: V, node: u32, voters: Electorate) -> Option<(usize, f64)> {
        Some((self.mutual.score(votes, node, voters)? as usize, (!self.sizes[node as usize]).into()))
    }
}

/// Has room for 2^32 weights of 1.
pub type Weight = Fixed<96>;

/// A sum of weights, and how many there were.
#[derive(Clone, Copy, PartialEq, PartialOrd, Zeroable)]
pub struct Exact {
    sum: Weight,
    count: u32,
}

impl Add for Exact {
    type Output = Exact;

    #[inline(always)]
    fn add(self, other: Exact) -> Exact {
        Exact { sum: self.sum + other.sum, count: self.count + other.count }
    }
}

/// The weights of Adamic-Adar or of resource allocation, by the length of the voter's list.
pub struct Weights {
    logarithmic: bool,
    short: Vec<(Exact, f64)>,
    /// The cubes and higher powers, with their least root and its exponent.
    powers: HashMap<u32, (u32, u32)>,
}

impl Weights {
    pub fn of(logarithmic: bool) -> &'static Weights {
        static BOTH: [OnceLock<Weights>; 2] = [const { OnceLock::new() }; 2];
        BOTH[usize::from(logarithmic)].get_or_init(|| Weights::new(logarithmic))
    }

    fn new(logarithmic: bool) -> Weights {
        const GREATEST_CUBE_ROOT: u32 = 1625;
        let powers_of =
            |root: u32| (3..).map_while(move |exponent| Some((root.checked_pow(exponent)?, (root, exponent))));
        let powers = (2..=GREATEST_CUBE_ROOT).rev().flat_map(powers_of).collect();
        let mut weights = Weights { logarithmic, short: Vec::new(), powers };
        weights.short = (0..1024).map(|length| weights.get(length)).collect();
        weights
    }

    pub fn exact(&self, length: usize) -> Weight {
        self.get(length).0.sum
    }

    #[inline]
    fn get(&self, length: usize) -> (Exact, f64) {
        self.short.get(length).copied().unwrap_or_else(|| {
            let sum = Weight::from_bits(self.fixed(length as u32));
            (Exact { sum, count: 1 }, sum.value())
        })
    }

    fn fixed(&self, length: u32) -> u128 {
        if !self.logarithmic {
            return Weight::ONE.div_ceil(length.max(1).into());
        }
        // 1/ln(8) is made a third of 1/ln(2), so that three of them tie with it. Only a followee can have one link.
        let (mut base, mut power) = (length.max(2), 1);
        while base.isqrt().pow(2) == base {
            (base, power) = (base.isqrt(), 2 * power);
        }
        if let Some(&(root, exponent)) = self.powers.get(&base) {
            (base, power) = (root, power * exponent);
        }
        ((Weight::ONE as f64 / libm::log(base.into())) as u128).div_ceil(power.into())
    }
}

/// Where sums of weights are kept: `f64` for speed, or [`Exact`].
pub trait Sum: Votes {
    fn weight(weights: (Exact, f64)) -> Self;
    /// What each of so many `shares` gets of a `whole`.
    fn share(whole: Weight, shares: usize) -> Self;
    fn near(value: f64) -> Self;
    /// The rounded score; none if this type cannot tell it from `terms` weights.
    fn rounded(self, terms: usize) -> Option<f64>;
    fn has_count(self, least: u32) -> bool;
}

impl Sum for f64 {
    fn weight(weights: (Exact, f64)) -> f64 {
        weights.1
    }

    #[inline]
    fn share(whole: Weight, shares: usize) -> f64 {
        whole.rough_value() / shares as f64
    }

    fn near(value: f64) -> f64 {
        value
    }

    #[inline]
    fn rounded(self, terms: usize) -> Option<f64> {
        let (error, scale) = (self * (terms + 8) as f64 * f64::EPSILON, digit_scale(self));
        let [low, high] = [self - error, self + error].map(|bound| round(bound * scale));
        (low == high).then(|| low / scale)
    }

    fn has_count(self, _: u32) -> bool {
        true
    }
}

impl Sum for Exact {
    fn weight(weights: (Exact, f64)) -> Exact {
        weights.0
    }

    fn share(whole: Weight, shares: usize) -> Exact {
        Exact { sum: Weight::from_bits(whole.to_bits().div_ceil(shares.max(1) as u128)), count: 1 }
    }

    fn near(value: f64) -> Exact {
        Exact { sum: Weight::of(value), count: 0 }
    }

    fn rounded(self, _: usize) -> Option<f64> {
        let scale = digit_scale(self.sum.value());
        Some(round(self.sum.value() * scale) / scale)
    }

    fn has_count(self, least: u32) -> bool {
        self.count >= least
    }
}

#[inline]
fn round(value: f64) -> f64 {
    (value + 0.5) as i64 as f64
}

/// The power of ten that brings 12 digits of `value` before the point.
#[inline]
fn digit_scale(value: f64) -> f64 {
    const SCALES: [f64; 22] = [
        1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
        1e21, 1e22,
    ];
    // 1233 / 4096 is log10(2), so this is the decade of the value or the one below.
    let decade = (((value.to_bits() >> 52) as i32 - 1023) * 1233) >> 12;
    let index = (10 - decade).clamp(1, 21) as usize;
    SCALES[index - usize::from(value * SCALES[index] >= 1e12)]
}

pub struct Weighted<'a, V> {
    weights: &'a Weights,
    tile: &'a Tile<'a>,
    least: u32,
    votes: PhantomData<V>,
}

impl<'a, V> Weighted<'a, V> {
    /// With `f64` votes, `min_mutual` cannot be above 1.
    pub fn new(min_mutual: u32, weights: &'a Weights, tile: &'a Tile<'a>) -> Self {
        Weighted { weights, tile, least: min_mutual, votes: PhantomData }
    }

    #[inline]
    fn weigh<S: Sum>(&self, voter: u32, entry: usize) -> S {
        let length = self.tile.whole_length(voter);
        self.tile
            .nearness
            .get(entry)
            .map_or_else(|| S::weight(self.weights.get(length)), |&near| S::share(near, length))
    }
}

/// Below any vote. The least is the walk's, through two lists of 2^31 nodes.
const LEAST_SUM: f64 = 1e-20;

/// Sums from `low` to `tie` may round to the worst pick's score, and then need an earlier ID.
#[derive(Clone, Copy)]
pub struct WeightedGate<V> {
    low: V,
    tie: V,
    node: u32,
}

impl<V: Sum> Scorer for Weighted<'_, V> {
    type Votes = V;
    type Gate = WeightedGate<V>;
    const VOTES_ARE_EQUAL: bool = false;

    #[inline]
    fn vote(&self, voter: u32, entry: usize) -> V {
        self.weigh(voter, entry)
    }

    #[inline]
    fn gate(&self, worst: Option<Pick>, _: usize) -> Self::Gate {
        let Some(worst) = worst else {
            return WeightedGate { low: V::near(LEAST_SUM), tie: V::near(LEAST_SUM), node: 0 };
        };
        let (score, half_digit, error) = (worst.score(), 0.5 / digit_scale(worst.score()), worst.score() * 1e-13);
        WeightedGate {
            low: V::near(score - half_digit - error),
            tie: V::near(score + half_digit - error),
            node: worst.node(),
        }
    }

    fn floor(gate: &Self::Gate) -> V {
        gate.low
    }

    #[inline(always)]
    fn passes(&self, gate: &Self::Gate, votes: V, node: u32) -> bool {
        votes >= gate.low && (votes > gate.tie || node < gate.node)
    }

    fn score(&self, votes: V, node: u32, voters: Electorate) -> Option<f64> {
        if !votes.has_count(self.least) {
            return None;
        }
        votes.rounded(voters.all.len()).or_else(|| {
            let voters = voters.iter().filter(|&(voter, _)| self.tile.lists.get(voter).binary_search(&node).is_ok());
            voters.map(|(voter, entry)| self.weigh(voter, entry)).fold(Exact::zeroed(), Exact::add).rounded(0)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(logarithmic: bool, lengths: &[usize]) -> f64 {
        let weights = Weights::new(logarithmic);
        lengths.iter().map(|&length| weights.get(length).0).fold(Exact::zeroed(), Exact::add).rounded(0).unwrap()
    }

    #[test]
    fn equal_sums_are_equal_however_they_were_formed() {
        assert_eq!(sum(false, &[2, 3, 6]), 1.0);
        assert_eq!(sum(false, &[3007; 3007]), 1.0);
        assert_eq!(sum(false, &[3, 4]), 0.583333333333);
        assert_eq!(sum(true, &[8, 8, 8]), sum(true, &[2]));
        assert_eq!(sum(true, &[729, 27, 9]), sum(true, &[3]));
        assert_eq!(sum(true, &[1625usize.pow(3); 3]), sum(true, &[1625]));
        assert_eq!(sum(true, &[1 << 30; 30]), sum(true, &[2]));
        assert_eq!(sum(true, &[4]), 0.721347520444);
    }

    #[test]
    fn twelve_digits_are_kept_at_every_size() {
        for (value, scale) in [(0.999, 1e12), (1.0, 1e11), (9.99, 1e11), (10.0, 1e10), (5e-10, 1e21), (3e9, 1e2)] {
            assert_eq!(digit_scale(value), scale, "{value}");
        }
    }
}
