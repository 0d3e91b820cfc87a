//! What a value, and a sample of a column's values, look like. This can veto a binding, but never chooses one.

use itertools::Itertools;

use crate::formats::value::Value;
use crate::graph::Names;

/// Fewer rows than this say little by what they lack.
pub const FEW_ROWS: usize = 20;

/// The discriminants are bits of [`KindSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Integer = 1,
    /// Digits and punctuation that are of no other kind, such as `2,3,4` or `10.0.0.1`.
    Figures = 2,
    /// A URL or an email address.
    Address = 4,
    Text = 8,
    /// Any other number, such as `0.5`, `2.0` or `1e+05`.
    Decimal = 16,
    Time = 32,
    Boolean = 64,
    /// `{...}`.
    Nested = 128,
}

pub type KindSet = u8;
/// The kinds that a column of IDs is expected to have.
pub const ID_KINDS: KindSet = 15;

impl Kind {
    pub fn of(value: &[u8]) -> Kind {
        let is_address =
            || memchr::memchr(b'@', value).is_some_and(|at| at > 0) || value.windows(3).any(|w| w == b"://");
        match value {
            _ if is_integer(value) => Kind::Integer,
            _ if parse_number(value).is_some() => Kind::Decimal,
            _ if is_time(value) => Kind::Time,
            [b'{', .., b'}'] => Kind::Nested,
            _ if matches!(Value::parse(value), Value::Boolean(_)) => Kind::Boolean,
            _ if is_figures(value) => Kind::Figures,
            _ if is_address() => Kind::Address,
            _ => Kind::Text,
        }
    }
}

/// The one kind outside [`ID_KINDS`] that nine in ten of `values` have, or else their kinds within it. Decimals with no
/// fraction count as integers, since pandas writes a column of integers so once it has a gap.
pub fn classify(values: &Names) -> KindSet {
    let mut kinds = values.iter().map(Kind::of).collect_vec();
    let has_fraction = values.iter().filter_map(parse_number).any(|number| number.fract() != 0.0);
    let numbers = kinds.iter_mut().filter(|kind| matches!(kind, Kind::Integer | Kind::Decimal));
    let numbers = numbers.map(|kind| *kind = Kind::Integer).count();
    if has_fraction && 10 * numbers >= 9 * kinds.len() {
        return Kind::Decimal as KindSet;
    }
    let dominant =
        [Kind::Time, Kind::Boolean, Kind::Nested].into_iter().find(|it| is_mostly(&kinds, |kind| kind == it));
    dominant.map_or(kinds.iter().fold(0, |set, &kind| set | kind as KindSet) & ID_KINDS, |kind| kind as KindSet)
}

/// Whether `values` are integers as long as times are, from `20270104` to nanoseconds, and far longer than any of `ids`.
pub fn are_epoch_times<'a>(values: &Names, ids: impl IntoIterator<Item = &'a Names>) -> bool {
    let min_length = ids.into_iter().map(|ids| ids.longest() + 3).fold(8, usize::max);
    is_mostly(&values.iter().collect_vec(), |value| is_integer(value) && (min_length..=19).contains(&value.len()))
}

/// Whether there are items and nine in ten pass, so that a few bad lines do not change a decision.
pub fn is_mostly<T>(items: &[T], test: impl Fn(&T) -> bool) -> bool {
    !items.is_empty() && items.iter().filter(|item| test(item)).count() * 10 >= items.len() * 9
}

#[inline]
pub fn is_integer(value: &[u8]) -> bool {
    let digits = value.strip_prefix(b"-").unwrap_or(value);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// With a decimal point or any decimal comma.
pub fn parse_number(value: &[u8]) -> Option<f64> {
    let is_numeric = value.iter().all(|byte| byte.is_ascii_digit() || b"+-.,eE".contains(byte));
    str::from_utf8(value).ok().filter(|_| is_numeric)?.replacen(',', ".", 1).parse().ok()
}

fn is_time(value: &[u8]) -> bool {
    const FORMS: [&[u8]; 6] = [b"0000-00-00", b"00-00-0000", b"0-00-0000", b"00-0-0000", b"0-0-0000", b"00:00"];
    let fits = |(&byte, &form): (&u8, &u8)| match form {
        b'0' => byte.is_ascii_digit(),
        b'-' => b"-/.".contains(&byte),
        _ => byte == form,
    };
    FORMS.iter().any(|form| value.len() >= form.len() && value.iter().zip(*form).all(fits))
}

pub fn is_figures(value: &[u8]) -> bool {
    value.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic()) && value.iter().any(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_have_kinds() {
        let cases = [
            (Kind::Integer, "7 -7 007 18446744073709551616"),
            (Kind::Decimal, "2.0 0,5 1e+05 -.5"),
            (Kind::Time, "2027-01-04 2027-01-04T10:00Z 4/1/2027 04.01.2027 10:30"),
            (Kind::Figures, "2,3,4 10.0.0.1 2:0.5 (2)"),
            (Kind::Address, "ann@example.org http://example.org/"),
            (Kind::Text, "ann @ann user123 e inf 甲1"),
        ];
        for (kind, values) in cases {
            values.split(' ').for_each(|value| assert_eq!(Kind::of(value.as_bytes()), kind, "{value}"));
        }
    }
}
