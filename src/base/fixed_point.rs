//! A sum of floats depends on the order of its terms, and tasks, threads and shuffles keep no order. A sum of integers
//! does not, so such terms are added in fixed point.

use std::ops::Add;

use bytemuck::{Pod, Zeroable};

/// A number that is not negative, in 128 bits, with `POINT` of them after the point.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Pod, Zeroable)]
#[repr(transparent)]
pub struct Fixed<const POINT: u32> {
    // High, then low. The alignment of a `u128` would pad the structs that hold one.
    halves: [u64; 2],
}

impl<const POINT: u32> Fixed<POINT> {
    pub const ONE: u128 = 1 << POINT;

    #[inline(always)]
    pub fn from_bits(bits: u128) -> Self {
        Fixed { halves: [(bits >> 64) as u64, bits as u64] }
    }

    #[inline(always)]
    pub fn to_bits(self) -> u128 {
        u128::from(self.halves[0]) << 64 | u128::from(self.halves[1])
    }

    /// By two conversions that the hardware has, rather than the slow one to `u128`.
    #[inline]
    pub fn of(value: f64) -> Self {
        const LOW_BITS: u32 = 63;
        let scaled = value * (Self::ONE >> LOW_BITS) as f64;
        let high = scaled as i64;
        let low = ((scaled - high as f64) * (1u64 << LOW_BITS) as f64) as i64;
        Self::from_bits(((high as u128) << LOW_BITS) + low as u128)
    }

    #[inline]
    pub fn value(self) -> f64 {
        self.to_bits() as f64 / Self::ONE as f64
    }

    /// As [`Fixed::value`], but faster, and rounded twice.
    #[inline]
    pub fn rough_value(self) -> f64 {
        (self.halves[0] as f64 * 2f64.powi(64) + self.halves[1] as f64) / Self::ONE as f64
    }
}

impl<const POINT: u32> Add for Fixed<POINT> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::from_bits(self.to_bits().saturating_add(other.to_bits()))
    }
}

/// Counters hold only 64-bit integers and know no carry. So the whole range of a float is cut into *limbs* of this many
/// bits, which leaves room for the terms of every block, and each limb that is in use gets a counter.
const LIMB_BITS: u32 = 46;
pub const LIMBS: usize = 48;
/// The power of two that the lowest bit of limb 0 stands for.
const LOWEST_POWER: i32 = -1074;

/// The three limbs that a finite `value` touches, each with its index.
pub fn to_limbs(value: f64) -> [(usize, i64); 3] {
    let (exponent, fraction) = ((value.to_bits() >> 52) as u32 & 0x7ff, value.to_bits() & ((1 << 52) - 1));
    let (place, digits) = if exponent == 0 { (0, fraction) } else { (exponent - 1, fraction | 1 << 52) };
    let shifted = u128::from(digits) << (place % LIMB_BITS);
    let limb = |step: u32| (shifted >> (step * LIMB_BITS)) as i64 & ((1 << LIMB_BITS) - 1);
    [0, 1, 2].map(|step| ((place / LIMB_BITS + step) as usize, if value < 0.0 { -limb(step) } else { limb(step) }))
}

pub fn from_limbs(limb: impl Fn(usize) -> i64) -> f64 {
    (0..LIMBS).map(|index| libm::scalbn(limb(index) as f64, LOWEST_POWER + index as i32 * LIMB_BITS as i32)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limbs_keep_a_float_of_any_size() {
        for value in [0.0, 1.0, -0.3, 12345.678, 3e-17, -7.1e-40, 5e-324, f64::MAX] {
            let limbs = to_limbs(value);
            assert_eq!(from_limbs(|index| limbs.iter().find(|limb| limb.0 == index).map_or(0, |limb| limb.1)), value);
        }
    }

    #[test]
    fn a_fixed_sum_keeps_terms_that_a_float_sum_drops() {
        let sum = (0..1024).fold(Fixed::<108>::of(0.5), |sum, _| sum + Fixed::of(2f64.powi(-60)));
        assert_eq!(sum.value(), 0.5 + 2f64.powi(-50));
    }
}
