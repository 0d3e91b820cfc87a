//! The stages that cut a graph into stored sub-graphs. Its links cross the shuffle once.
//!
//! 1. [`survey`] samples the input, and [`planner`] picks the blocks from the sample.
//! 2. [`route`] sends each link to its source's block, and tells the target's block that the target is there.
//! 3. [`assemble`] numbers a block's own nodes and its far nodes, and hands them to the job to store.
//!
//! The *far nodes* of block I in block J are the nodes of J that I links to. J knows the same nodes as its *border*
//! towards I, and both have them in ID order. So what I sends to J about them needs no names, nor even numbers.
//!
//! A job that needs to know who its far nodes are takes one more small round, to [`link`] the blocks.

pub mod assemble;
pub mod block;
pub mod link;
pub mod planner;
pub mod route;
mod strip;
pub mod survey;
