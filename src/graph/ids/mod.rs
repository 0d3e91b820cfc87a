//! Node IDs: their order, and the way from text to dense numbers.
//!
//! An ID is opaque text. While a graph is read it becomes a [`Token`]; once the whole graph is known, a [`Numbering`]
//! maps tokens to `0..n` in ID order, so that every later tie is broken by comparing two `u32`s.

mod finder;
mod interner;
mod names;
mod numbering;
mod ranking;
mod sorting;

use std::cmp::Ordering;

pub use finder::Finder;
pub use interner::{Dictionary, Interner};
pub use names::Names;
pub use numbering::Numbering;
pub use ranking::Ranking;

/// The longest ID accepted, in bytes.
pub const MAX_ID_BYTES: usize = 64 << 10;

/// An integer ID below 2^31 as itself, or [`TEXT`] plus an index into some table of names.
pub type Token = u32;
pub const TEXT: Token = 1 << 31;

/// The value of an ID that is a canonical decimal integer below 2^31.
#[inline]
pub fn small(id: &[u8]) -> Option<Token> {
    if id.len() > 10 || !is_natural(id) {
        return None;
    }
    let value = id.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
    (value < u64::from(TEXT)).then_some(value as Token)
}

#[inline]
fn is_natural(id: &[u8]) -> bool {
    id == b"0" || (matches!(id, [b'1'..=b'9', ..]) && id.iter().all(u8::is_ascii_digit))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Negative,
    Natural,
    Text,
}

#[inline]
fn class(id: &[u8]) -> Class {
    match id {
        [b'-', digits @ ..] if digits != b"0" && is_natural(digits) => Class::Negative,
        _ if is_natural(id) => Class::Natural,
        _ => Class::Text,
    }
}

/// Whether `id` is a canonical decimal integer.
pub fn is_integer(id: &[u8]) -> bool {
    class(id) != Class::Text
}

/// ID order: canonical decimal integers of any size first, by value, then the rest by bytes.
#[inline]
pub fn order(a: &[u8], b: &[u8]) -> Ordering {
    match (class(a), class(b)) {
        (Class::Negative, Class::Negative) => (b.len(), b).cmp(&(a.len(), a)),
        (Class::Natural, Class::Natural) => (a.len(), a).cmp(&(b.len(), b)),
        (Class::Text, Class::Text) => a.cmp(b),
        (a, b) => a.cmp(&b),
    }
}

/// Whether two IDs are equal, with no call to `memcmp`. Long ones that differ mostly do so at the end.
#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn by_chunks<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.last_chunk::<N>() == b.last_chunk() && a.as_chunks::<N>().0.iter().zip(b.as_chunks().0).all(|(a, b)| a == b)
    }
    a.len() == b.len()
        && match a.len() {
            16.. => by_chunks::<16>(a, b),
            4.. => by_chunks::<4>(a, b),
            _ => by_chunks::<1>(a, b),
        }
}

/// The indexes of `names` in ID order.
pub fn in_order(names: &Names) -> Vec<u32> {
    let keyed = |(index, name): (u32, &[u8])| Some(u64::from(small(name)?) << 32 | u64::from(index));
    if let Some(mut keys) = (0..).zip(names.iter()).map(keyed).collect::<Option<Vec<u64>>>() {
        keys.sort_unstable();
        return keys.into_iter().map(|key| key as u32).collect();
    }
    sorting::in_id_order(0..names.len() as u32, |index| names.get(index))
}

/// Bytes that sort as the ID does in ID order.
pub fn sort_key(id: &[u8]) -> Vec<u8> {
    let sized = (id.len() as u32).to_be_bytes().into_iter().chain(id.iter().copied());
    match class(id) {
        Class::Negative => [0].into_iter().chain(sized.map(|byte| !byte)).collect(),
        Class::Natural => [1].into_iter().chain(sized).collect(),
        Class::Text => [&[2], id].concat(),
    }
}

/// Users' text for a message: quoted, cut short, and with control characters made visible.
pub fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 120;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    let visible: String =
        shown.chars().map(|c| if c.is_control() { c.escape_default().collect() } else { String::from(c) }).collect();
    format!("\"{visible}{}\"", if text.len() > SHOWN { "..." } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_come_first_by_value_then_text_by_bytes() {
        let big = "18446744073709551616";
        let sorted = ["-100", "-11", "-2", "0", "9", "10", "2147483648", big, "+1", "-0", "007", "1.5", "B", "a", "é"];
        for (i, a) in sorted.map(str::as_bytes).into_iter().enumerate() {
            for (j, b) in sorted.map(str::as_bytes).into_iter().enumerate() {
                assert_eq!(order(a, b), i.cmp(&j));
                assert_eq!(sort_key(a).cmp(&sort_key(b)), i.cmp(&j));
            }
        }
    }

    #[test]
    fn only_canonical_integers_below_2_31_are_small() {
        assert_eq!(small(b"2147483647"), Some(2_147_483_647));
        for id in ["2147483648", "007", "-1", "", "1e3"] {
            assert_eq!(small(id.as_bytes()), None, "{id}");
        }
    }
}
