//! Turns the tokens of a whole graph into dense node numbers in ID order.

use super::interner::Interned;
use super::sorting::in_id_order;
use super::{Class, Interner, Names, Ranking, TEXT, Token, class};

pub struct Numbering {
    smalls: Ranking,
    /// Negative integers are interned as text, yet come before the small ones.
    negatives: u32,
    /// The number of each interned ID, and those IDs in ID order.
    texts: Vec<u32>,
    in_order: Vec<u32>,
    interned: Interned,
}

impl Numbering {
    /// Numbers the interned IDs and the small integers among `tokens`; none if they are more than `most`.
    pub fn new(tokens: &[&[Token]], interner: Interner, most: usize) -> Option<Numbering> {
        let smalls = Ranking::of_at_most(tokens, TEXT, most.checked_sub(interner.size().0)?)?;
        let interned = interner.freeze();
        let in_order = in_id_order(interned.indexes(), |index| interned.get(index));
        let negatives = in_order.partition_point(|&index| class(interned.get(index)) == Class::Negative) as u32;
        let mut texts = vec![0; in_order.iter().max().map_or(0, |&index| index as usize + 1)];
        for (place, &index) in (0..).zip(&in_order) {
            texts[index as usize] = if place < negatives { place } else { place + smalls.count() };
        }
        Some(Numbering { smalls, negatives, texts, in_order, interned })
    }

    pub fn count(&self) -> usize {
        self.smalls.count() as usize + self.in_order.len()
    }

    /// The IDs by number.
    pub fn names(&self) -> Names {
        let (mut names, (negatives, others)) = (Names::default(), self.in_order.split_at(self.negatives as usize));
        names.extend(negatives.iter().map(|&index| self.interned.get(index)));
        for value in self.smalls.members() {
            names.push(itoa::Buffer::new().format(value).as_bytes());
        }
        names.extend(others.iter().map(|&index| self.interned.get(index)));
        names
    }

    /// Replaces each token by its number.
    pub fn apply(&self, tokens: &mut [Token]) {
        if !(matches!(self.smalls, Ranking::Identity(_)) && self.texts.is_empty()) {
            renumber(self, tokens);
        }
    }
}

#[multiversion::multiversion(targets("x86_64+popcnt+bmi1+bmi2"))]
fn renumber(numbering: &Numbering, tokens: &mut [Token]) {
    for token in tokens {
        *token = match token.checked_sub(TEXT) {
            Some(index) => numbering.texts[index as usize],
            None => numbering.negatives + numbering.smalls.rank(*token),
        };
    }
}
