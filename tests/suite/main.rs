//! Tests that drive the real executables. They are one crate so that they link once.
//!
//! Random cases are seeded. The `hadoop` tests are ignored by default; `make test-hadoop` runs them.

mod graphs;
mod reference;
mod sandbox;

mod bare;
mod bare_scripts;
mod blocks;
mod codecs;
mod degrees;
mod docs;
mod exclusions;
mod failures;
mod golden;
mod hadoop;
mod input;
mod input_forms;
mod launcher;
mod layers;
mod library;
mod memory;
mod pagerank;
mod parquet;
mod recommend;
mod resume;
mod side_files;
mod spark;
mod spark_executors;
mod spark_site;
mod spark_yarn;
mod surroundings;
mod table_forms;
mod tables;
