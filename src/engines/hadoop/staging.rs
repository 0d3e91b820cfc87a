//! Deals the user's files out to mappers, and uploads those that only this machine has.
//!
//! Hadoop hands a mapper short lines at a tenth of the speed at which a stage can fetch the file itself. So files are
//! read whole, in *shares*. A mapper's `-input` is an empty *ticket* whose name says which share is its own. Only a
//! file that would keep one mapper busy for too long is left to Hadoop, to be cut into splits.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};

use super::Hadoop;
use crate::engines::cluster_fs::paths;
use crate::engines::examine::Examined;
use crate::engines::sources::Place;
use crate::formats::Input;
use crate::rounds::plan::Plan;
use crate::rounds::shell::{assign, assign_array};

/// The ticket of a round's only mapper, and the start of the name of each other one.
pub const WHOLE_TICKET: &str = "ticket-whole";
pub const SHARE_TICKET: &str = "ticket-share-";

const SPLIT_ABOVE: &str = "hoprank.split.above";
const USUAL_SPLIT_ABOVE: u64 = 4 << 30;
/// Up to this much stored work, a round has one mapper, and its tasks fetch nothing.
const SMALL_WORK: &str = "hoprank.small.work";
const USUAL_SMALL_WORK: u64 = 128 << 20;
/// A few seconds' worth of text, as long as its mapper takes to start.
const SHARE_BYTES: u64 = 512 << 20;
/// Opening a file takes about as long as reading this much.
const OPENING_BYTES: u64 = 1 << 20;
const USUAL_COMPRESSION: u64 = 4;
/// Each takes two of the 120 counters that Hadoop allows a job.
const MAX_COUNTED_SIDE_FILES: usize = 8;

/// Whether starting JVMs takes longer than reading these does.
pub fn is_small<'a>(inputs: impl IntoIterator<Item = &'a Input>) -> bool {
    inputs.into_iter().map(|input| OPENING_BYTES + input.bytes).sum::<u64>() <= 128 << 20
}

/// Fills in the plan's inputs, and returns the script's variables. Copies nothing that no round will read.
pub fn stage(hadoop: &Hadoop, files: &[Examined], plan: &mut Plan, scratch: &Path) -> Result<String> {
    let split_above = hadoop.site.size(SPLIT_ABOVE, USUAL_SPLIT_ABOVE)?;
    plan.limit_side_counters(MAX_COUNTED_SIDE_FILES);
    let work = &plan.work;
    let staged_folder = work.path(&format!("input.{}", work.run));
    let (mut links, mut mapper_inputs, mut dealer) = (Vec::new(), Vec::new(), Dealer::default());
    for (index, file) in files.iter().enumerate() {
        let mut input = file.input.clone();
        let is_split = file.source.bytes > split_above && can_be_split(file, files);
        if let Some(path) = file.source.local_path().filter(|_| work.is_remote || is_split) {
            links.push((path, format!("{index:06}")));
            input.path = format!("{staged_folder}/{index:06}").into();
        }
        if is_split {
            mapper_inputs.push(input.path.display().to_string());
            if file.packing.utf8_mark {
                input.count_byte_order_mark();
            }
        } else {
            let expansion = if file.packing.is_compressed() { USUAL_COMPRESSION } else { 1 };
            input.share = Some(dealer.deal(OPENING_BYTES + expansion * file.source.bytes));
        }
        plan.inputs.push(input);
    }
    mapper_inputs.extend((dealer.shares > 0).then(|| format!("{staged_folder}/{SHARE_TICKET}*")));

    if !plan.is_dry_run {
        links.retain(|_| plan.state.graph.is_empty());
        let folder = if work.is_remote { scratch.join("input") } else { staged_folder.clone().into() };
        let tickets = (0..dealer.shares).map(|share| format!("{SHARE_TICKET}{share}")).chain([WHOLE_TICKET.into()]);
        let fill = || {
            fs::create_dir_all(&folder)?;
            links.iter().try_for_each(|(path, name)| std::os::unix::fs::symlink(path, folder.join(name)))?;
            tickets.into_iter().try_for_each(|name| File::create(folder.join(name)).map(drop))
        };
        fill().with_context(|| folder.display().to_string())?;
        if work.is_remote {
            hadoop.fs.client.run(&["-mkdir", "-p", &work.folder])?;
            hadoop.fs.client.upload(&folder, &staged_folder)?;
        }
    }
    let variables = [
        assign_array("inputs", mapper_inputs),
        assign("whole_ticket", format_args!("{staged_folder}/{WHOLE_TICKET}")),
        assign("stage_file", stage_file(hadoop, scratch)?),
        assign("small_work_bytes", hadoop.site.size(SMALL_WORK, USUAL_SMALL_WORK)?),
        assign("ships_work", u8::from(can_ship(hadoop, &work.folder))),
        assign(
            "cached_files",
            hadoop.site.get("mapreduce.job.cache.files").map(|files| format!(",{files}")).unwrap_or_default(),
        ),
    ];
    Ok(variables.concat())
}

/// How `-files` names the tasks' executable in the run's folder. It would misread many a path of the user's.
fn stage_file(hadoop: &Hadoop, scratch: &Path) -> Result<&'static str> {
    let Some(path) = &hadoop.stage_executable else { return Ok("hoprank-stage") };
    std::os::unix::fs::symlink(path, scratch.join("stage-for-nodes"))?;
    Ok("stage-for-nodes#hoprank-stage")
}

/// Whether YARN can copy stored folders to the nodes. It wants them as URIs, and may read an object store with the
/// node's credentials rather than the job's.
fn can_ship(hadoop: &Hadoop, work: &str) -> bool {
    let is_uri = work.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/:._-=".contains(&byte));
    hadoop.site.is_yarn() && hadoop.fs.scheme_of(work) == "hdfs" && is_uri
}

/// Fills one share after another.
#[derive(Default)]
struct Dealer {
    shares: u32,
    /// What the last one holds.
    bytes: u64,
}

impl Dealer {
    fn deal(&mut self, bytes: u64) -> u32 {
        if self.shares == 0 || self.bytes + bytes > SHARE_BYTES {
            (self.shares, self.bytes) = (self.shares + 1, 0);
        }
        self.bytes += bytes;
        self.shares - 1
    }
}

/// Not if it is compressed: some versions of Hadoop drop or repeat lines where they cut bzip2.
fn can_be_split(file: &Examined, files: &[Examined]) -> bool {
    let is_plain_text = file.packing.is_plain() && file.input.is_splittable();
    let Place::Remote(path) = &file.source.place else { return is_plain_text };
    // A split knows its file by path alone. And Hadoop skips hidden names, and picks a codec by the extension.
    let has_two_roles =
        files.iter().any(|other| other.source.table != file.source.table && other.source.place == file.source.place);
    let name = path.rsplit('/').next().unwrap_or(path);
    let looks_compressed =
        [".gz", ".bz2", ".zst", ".deflate", ".snappy", ".lz4"].iter().any(|codec| name.ends_with(codec));
    is_plain_text
        && path.is_ascii()
        && can_be_input(path)
        && !name.starts_with(['_', '.'])
        && !looks_compressed
        && !has_two_roles
}

/// Whether `-input`, which also splits at commas, takes `path` as it is.
pub fn can_be_input(path: &str) -> bool {
    !paths::has_wildcards(path) && !path.contains(',')
}
