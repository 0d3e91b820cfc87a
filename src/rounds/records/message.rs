//! Checks and decodes the fragments of one message.

use std::io::Write;

use anyhow::{Result, ensure};
use base64_simd::STANDARD_NO_PAD as BASE64;

use super::key::FRAGMENT_DIGITS;
use super::reader::damaged;
use super::writer::checksum;

#[derive(Default)]
pub struct Message {
    /// Its key, less the fragment number.
    name: Vec<u8>,
    fragments: u32,
    fragment: Vec<u8>,
    used: usize,
}

impl Message {
    /// Starts on the message whose first record has this `key`.
    pub fn begin(&mut self, key: &[u8]) {
        key[..key.len() - FRAGMENT_DIGITS].clone_into(&mut self.name);
        (self.fragments, self.used) = (0, 0);
        self.fragment.clear();
    }

    /// Two messages may have one name, where that is a hash of their content.
    pub fn is_continued_by(&self, key: &[u8]) -> bool {
        key.strip_prefix(&self.name[..]).is_some_and(|number| number.len() == FRAGMENT_DIGITS && number != b"000000")
    }

    /// Takes in the record that must be the next fragment.
    pub fn decode(&mut self, line: &[u8]) -> Result<()> {
        let mut key = self.name.clone();
        write!(key, "{:0FRAGMENT_DIGITS$x}", self.fragments)?;
        let encoded = line.strip_prefix(&key[..]).and_then(|rest| rest.strip_prefix(b"\t")).ok_or_else(damaged)?;
        decode_fragment(&key, encoded, &mut self.fragment)?;
        (self.fragments, self.used) = (self.fragments + 1, 0);
        Ok(())
    }

    /// Fills the front of `bytes` from the current fragment, and leaves the rest. Returns whether that is empty.
    #[inline]
    pub fn fill(&mut self, bytes: &mut &mut [u8]) -> bool {
        let length = bytes.len().min(self.fragment.len() - self.used);
        let front = bytes.split_off_mut(..length).expect("the length fits");
        front.copy_from_slice(&self.fragment[self.used..][..length]);
        self.used += length;
        bytes.is_empty()
    }

    pub fn is_used_up(&self) -> bool {
        self.used == self.fragment.len()
    }
}

/// Decodes the `encoded` value of a record into `fragment`, and verifies its checksum.
pub fn decode_fragment(key: &[u8], encoded: &[u8], fragment: &mut Vec<u8>) -> Result<()> {
    fragment.clear();
    BASE64.decode_append(encoded, fragment).ok().ok_or_else(damaged)?;
    let (content, sum) = fragment.split_last_chunk().ok_or_else(damaged)?;
    ensure!(checksum(key, content) == *sum, damaged());
    fragment.truncate(content.len());
    Ok(())
}
