//! A task reads files by itself, through a JVM of its own, since a node may have no `hadoop` command.

use std::env;
use std::io::{self, Read, Take};
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use itertools::Itertools;

use super::java_options::read_task_options;
use super::settings::lean_jvm;
use crate::base::parallel::lock;
use crate::engines::cluster_fs::{Client, batches, paths};
use crate::formats::{Input, Stream, transport_error};

/// A YARN container has the job's whole configuration in this file, and Hadoop's jars in `CLASSPATH`.
const JOB_FILE: &str = "job.xml";

/// `FsShell` as this task can start it. Under the local runner, that is as the `launcher` does.
pub fn client(launcher: &Client, is_brief: bool) -> Client {
    if !Path::new(JOB_FILE).exists() {
        return launcher.clone();
    }
    let java = env::var("JAVA_HOME").map_or("java".into(), |home| format!("{home}/bin/java"));
    // Without Kerberos, containers run as YARN's own user, and say for whom.
    let user = env::var("mapreduce_job_user_name").map(|user| format!("HADOOP_USER_NAME={user}"));
    // The JVM's complaints about its performance file would go to standard output, among the file's bytes.
    let options =
        format!("-Xmx192m {} -XX:-UsePerfData org.apache.hadoop.fs.FsShell -conf {JOB_FILE}", lean_jvm(is_brief));
    let prefix = ["env".into()].into_iter().chain(user).chain([java]).chain(read_task_options());
    Client { prefix: prefix.chain(options.split(' ').map(String::from)).collect(), settings: Vec::new() }
}

/// The stored bytes of each of the remote `inputs`. One `-cat` prints many, and their listed sizes tell them apart.
pub fn each(client: Client, inputs: Vec<&Input>) -> impl Iterator<Item = Result<(&Input, Stream<'_>)>> + Send {
    let calls = batches(&inputs, |input| input.path.as_os_str().len()).into_iter().map(<[_]>::to_vec).collect_vec();
    let call = move |inputs: Vec<_>| {
        let patterns = inputs.iter().map(|input: &&Input| paths::literal(&input.path.to_string_lossy())).collect_vec();
        Ok(cut(client.stream_all("-cat", &patterns)?, inputs))
    };
    calls.into_iter().map(call).flatten_ok()
}

fn cut<'a>(printed: Stream<'static>, inputs: Vec<&'a Input>) -> impl Iterator<Item = (&'a Input, Stream<'a>)> {
    let (printed, count) = (Arc::new(Mutex::new(printed.take(0))), inputs.len());
    inputs.into_iter().enumerate().map(move |(index, input)| {
        let file = OneFile { printed: printed.clone(), bytes: Some(input.bytes), is_last: index + 1 == count };
        (input, Box::new(file) as Stream)
    })
}

/// The next file in what `-cat` prints.
struct OneFile {
    /// Limited to the rest of the current file.
    printed: Arc<Mutex<Take<Stream<'static>>>>,
    /// Its size, until reading begins.
    bytes: Option<u64>,
    is_last: bool,
}

impl Read for OneFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let printed = &mut *lock(&self.printed);
        if let Some(bytes) = self.bytes.take() {
            io::copy(printed, &mut io::sink())?;
            printed.set_limit(bytes);
        }
        let read = printed.read(buffer)?;
        let is_at_end = read == 0 && !buffer.is_empty();
        if is_at_end && (printed.limit() > 0 || (self.is_last && printed.get_mut().read(&mut [0])? > 0)) {
            return Err(transport_error(
                "a file changed while it was read, or Java printed something among the files".into(),
            ));
        }
        Ok(read)
    }
}
