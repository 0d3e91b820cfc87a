//! What every layer may use, and what knows nothing of graphs.

mod bytes;
pub mod compensated_sum;
pub mod failure;
pub mod fixed_point;
pub mod parallel;
pub mod radix;
mod words;

pub use bytes::Bytes;
pub use words::counted;
