//! How the lower layers' types travel in messages.

use anyhow::Result;

use super::{Packed, Source, Writer};
use crate::formats::rows::{Column, Rows};
use crate::formats::{Batch, Role};
use crate::graph::{BitSet, Csr, Names};

crate::packed!(Csr { starts, items, weights });
crate::packed!(Batch { role, table, pairs, nodes, values, texts });
crate::packed!(Rows { columns });

impl Packed for Names {
    fn pack(&self, out: &mut Writer) -> Result<()> {
        self.iter().map(|name| name.len() as u32).collect::<Vec<_>>().pack(out)?;
        self.bytes.pack(out)
    }

    fn unpack(input: &mut impl Source) -> Result<Self> {
        let mut end = 0;
        let end_of = |length: u32| {
            end += u64::from(length);
            end
        };
        Ok(Names { ends: Vec::<u32>::unpack(input)?.into_iter().map(end_of).collect(), bytes: Packed::unpack(input)? })
    }
}

/// Only the words in use travel, so a search that stays small costs little, however large the graph.
impl Packed for BitSet {
    fn pack(&self, out: &mut Writer) -> Result<()> {
        let used: (Vec<u32>, Vec<u64>) = (0..).zip(self.words.iter().copied()).filter(|&(_, word)| word != 0).unzip();
        (self.words.len() as u32, used).pack(out)
    }

    fn unpack(input: &mut impl Source) -> Result<Self> {
        let (length, (places, used)): (u32, (Vec<u32>, Vec<u64>)) = Packed::unpack(input)?;
        let mut words = vec![0; length as usize];
        places.into_iter().zip(used).for_each(|(place, word)| words[place as usize] = word);
        Ok(BitSet { words })
    }
}

impl Packed for Role {
    fn pack(&self, out: &mut Writer) -> Result<()> {
        match self {
            Role::Graph | Role::Nodes => 0,
            Role::Side(option) => option + 1,
            Role::Removed => 254,
            Role::Names => 255,
        }
        .pack(out)
    }

    fn unpack(input: &mut impl Source) -> Result<Self> {
        Ok(match u8::unpack(input)? {
            0 => Role::Graph,
            255 => Role::Names,
            254 => Role::Removed,
            option => Role::Side(option - 1),
        })
    }
}

impl Packed for Vec<Column> {
    fn pack(&self, out: &mut Writer) -> Result<()> {
        for column in self {
            match column {
                Column::Nodes(nodes) => b'n'.pack(out).and_then(|()| nodes.pack(out))?,
                Column::NodeLists(lists) => b'l'.pack(out).and_then(|()| lists.pack(out))?,
                Column::Counts(counts) => b'c'.pack(out).and_then(|()| counts.pack(out))?,
                Column::Numbers(numbers) => b'x'.pack(out).and_then(|()| numbers.pack(out))?,
                Column::Shares(shares) => b's'.pack(out).and_then(|()| shares.pack(out))?,
            }
        }
        b'.'.pack(out)
    }

    fn unpack(input: &mut impl Source) -> Result<Self> {
        let mut columns = Vec::new();
        loop {
            columns.push(match u8::unpack(input)? {
                b'n' => Column::Nodes(Packed::unpack(input)?),
                b'l' => Column::NodeLists(Packed::unpack(input)?),
                b'c' => Column::Counts(Packed::unpack(input)?),
                b'x' => Column::Numbers(Packed::unpack(input)?),
                b's' => Column::Shares(Packed::unpack(input)?),
                _ => return Ok(columns),
            });
        }
    }
}
