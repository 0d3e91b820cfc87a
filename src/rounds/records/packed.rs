//! Values that travel in messages: numbers, arrays of them, and structs of those.

use anyhow::Result;
use bitpacking::{BitPacker, BitPacker4x};

use super::Writer;

#[cfg(target_endian = "big")]
compile_error!("messages and checkpoints are little-endian");

pub trait Packed: Sized {
    fn pack(&self, out: &mut Writer) -> Result<()>;
    fn unpack(input: &mut impl Source) -> Result<Self>;
}

/// The bytes of a message.
pub trait Source {
    fn get_bytes(&mut self, bytes: &mut [u8]) -> Result<()>;
}

/// Implements [`Packed`] for a struct, field by field.
#[doc(hidden)]
#[macro_export]
macro_rules! packed {
    ($name:ty { $($field:ident),+ }) => {
        impl $crate::rounds::records::Packed for $name {
            fn pack(&self, out: &mut $crate::rounds::records::Writer) -> anyhow::Result<()> {
                $($crate::rounds::records::Packed::pack(&self.$field, out)?;)+
                Ok(())
            }

            fn unpack(input: &mut impl $crate::rounds::records::Source) -> anyhow::Result<Self> {
                Ok(Self { $($field: $crate::rounds::records::Packed::unpack(input)?),+ })
            }
        }
    };
}

macro_rules! packed_numbers {
    ($($number:ty),+) => {$(
        impl Packed for $number {
            fn pack(&self, out: &mut Writer) -> Result<()> {
                out.put_bytes(&self.to_le_bytes())
            }

            fn unpack(input: &mut impl Source) -> Result<Self> {
                let mut bytes = [0; size_of::<Self>()];
                input.get_bytes(&mut bytes)?;
                Ok(Self::from_le_bytes(bytes))
            }
        }
    )+};
}
packed_numbers!(u8, u32, u64, f64);

/// Arrays that go as they are, or as integers in as few bits as they need.
macro_rules! packed_arrays {
    ($put:ident, $get:ident: $($item:ty),+) => {$(
        impl Packed for Vec<$item> {
            fn pack(&self, out: &mut Writer) -> Result<()> {
                (self.len() as u64).pack(out)?;
                $put(out, bytemuck::cast_slice(self))
            }

            fn unpack(input: &mut impl Source) -> Result<Self> {
                let mut items = bytemuck::zeroed_vec(u64::unpack(input)? as usize);
                $get(input, bytemuck::cast_slice_mut(&mut items))?;
                Ok(items)
            }
        }
    )+};
}
packed_arrays!(put_bytes, get_bytes: u8, [u8; 4], u16, u64, [u64; 2], f64, crate::base::fixed_point::Fixed<96>);
packed_arrays!(put_integers, get_integers: u32, [u32; 2]);

fn put_bytes(out: &mut Writer, bytes: &[u8]) -> Result<()> {
    out.put_bytes(bytes)
}

fn get_bytes(input: &mut impl Source, bytes: &mut [u8]) -> Result<()> {
    input.get_bytes(bytes)
}

const RUN: usize = BitPacker4x::BLOCK_LEN;
/// In a run's first byte, beside its bit width: it holds the differences between its integers. Otherwise it holds their
/// distances from the least, which follows that byte.
const DIFFERENCES: u8 = 0x80;

fn put_integers(out: &mut Writer, integers: &[u32]) -> Result<()> {
    let (packer, mut bytes, mut last) = (BitPacker4x::new(), [0; 5 + 4 * RUN], 0);
    let (runs, rest) = integers.as_chunks::<RUN>();
    for run in runs {
        let (least, most) = bounds(run);
        let (spread, differences) =
            ((u32::BITS - (most - least).leading_zeros()) as u8, packer.num_bits_sorted(last, run));
        let length = if differences <= spread {
            bytes[0] = DIFFERENCES | differences;
            1 + packer.compress_sorted(last, run, &mut bytes[1..], differences)
        } else {
            bytes[0] = spread;
            bytes[1..5].copy_from_slice(&least.to_le_bytes());
            5 + packer.compress(&run.map(|integer| integer - least), &mut bytes[5..], spread)
        };
        last = run[RUN - 1];
        out.put_bytes(&bytes[..length])?;
    }
    out.put_bytes(bytemuck::cast_slice(rest))
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn bounds(run: &[u32; RUN]) -> (u32, u32) {
    (
        run.iter().fold(u32::MAX, |least, &integer| least.min(integer)),
        run.iter().fold(0, |most, &integer| most.max(integer)),
    )
}

fn get_integers(input: &mut impl Source, integers: &mut [u32]) -> Result<()> {
    let (packer, mut bytes, mut last) = (BitPacker4x::new(), [0; 4 * RUN], 0);
    let (runs, rest) = integers.as_chunks_mut::<RUN>();
    for run in runs {
        let form = u8::unpack(input)?;
        let (bits, least) = (form & !DIFFERENCES, (form & DIFFERENCES == 0).then(|| u32::unpack(input)).transpose()?);
        let bytes = &mut bytes[..BitPacker4x::compressed_block_size(bits)];
        input.get_bytes(bytes)?;
        match least {
            Some(least) => {
                packer.decompress(bytes, run, bits);
                run.iter_mut().for_each(|integer| *integer += least);
            }
            None => _ = packer.decompress_sorted(last, bytes, run, bits),
        }
        last = run[RUN - 1];
    }
    input.get_bytes(bytemuck::cast_slice_mut(rest))
}

impl<A: Packed, B: Packed> Packed for (A, B) {
    fn pack(&self, out: &mut Writer) -> Result<()> {
        self.0.pack(out)?;
        self.1.pack(out)
    }

    fn unpack(input: &mut impl Source) -> Result<Self> {
        Ok((A::unpack(input)?, B::unpack(input)?))
    }
}

impl Packed for () {
    fn pack(&self, _: &mut Writer) -> Result<()> {
        Ok(())
    }

    fn unpack(_: &mut impl Source) -> Result<()> {
        Ok(())
    }
}
