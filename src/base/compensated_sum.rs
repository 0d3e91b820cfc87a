//! Kahan summation. The relative error of a plain sum grows with its term count; this one's stays near 2 ulp.

/// A running sum of finite, non-negative terms.
#[derive(Clone, Copy, Default)]
pub struct CompensatedSum {
    sum: f64,
    /// The rounding error of the last addition, which the next one subtracts.
    error: f64,
}

impl CompensatedSum {
    #[inline]
    pub fn add(&mut self, term: f64) {
        let corrected_term = term - self.error;
        let sum = self.sum + corrected_term;
        *self = CompensatedSum { sum, error: (sum - self.sum) - corrected_term };
    }

    /// Returns infinity after an overflow, as a plain sum does.
    #[inline]
    pub fn to_f64(self) -> f64 {
        if self.sum.is_nan() { f64::INFINITY } else { self.sum }
    }
}

#[inline]
pub fn sum_compensated(terms: impl IntoIterator<Item = f64>) -> f64 {
    let mut sum = CompensatedSum::default();
    terms.into_iter().for_each(|term| sum.add(term));
    sum.to_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sum_is_accurate_and_overflows_to_infinity() {
        assert_eq!(sum_compensated(std::iter::repeat_n(0.1, 1 << 20)), 0.1 * f64::from(1 << 20));
        assert_eq!(sum_compensated([f64::MAX; 4]), f64::INFINITY);
    }
}
