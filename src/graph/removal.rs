//! Takes some nodes out of a numbering, and closes the gaps.

use super::Names;

const GONE: u32 = u32::MAX;

pub struct Removal {
    /// By old number: the new one, or [`GONE`].
    numbers: Vec<u32>,
}

impl Removal {
    pub fn new(nodes: usize, removed: impl IntoIterator<Item = u32>) -> Removal {
        let mut numbers = vec![0; nodes];
        removed.into_iter().for_each(|node| numbers[node as usize] = GONE);
        numbers.iter_mut().filter(|number| **number != GONE).zip(0..).for_each(|(number, new)| *number = new);
        Removal { numbers }
    }

    /// A node's new number; none if it is removed.
    #[inline]
    pub fn get(&self, node: u32) -> Option<u32> {
        Some(self.numbers[node as usize]).filter(|&number| number != GONE)
    }

    /// The old numbers of the nodes that stay.
    pub fn kept(&self) -> impl Iterator<Item = u32> {
        (0..self.numbers.len() as u32).filter(|&node| self.get(node).is_some())
    }

    pub fn names(&self, names: &Names) -> Names {
        names.select(self.kept())
    }
}
