//! Friend recommendations, N-degree connections and PageRank.
//!
//! The library's interface is [`load`], the [`graph`] that it returns, the [`jobs`] that run on it, and their [`kernels`]:
//!
//! ```
#![doc = include_str!("../examples/friends.rs")]
//! ```
//!
//! The other modules serve the executables, and may change in any release. `docs/architecture.md` is their map.

// The layers, from the lowest. Each uses only those above it here.
#[doc(hidden)]
pub mod base;

pub mod graph;

pub mod kernels;

#[doc(hidden)]
pub mod formats;

mod rounds;

pub mod jobs;

mod engines;

#[doc(hidden)]
pub mod cli;

pub use base::failure::{Cause, Failure};
pub use engines::load::{LoadOptions, load, load_with};
pub use formats::{Condition, Format, InputOptions, Separator};
