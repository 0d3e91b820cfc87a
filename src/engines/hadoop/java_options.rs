//! Selects the site's Java options that apply to the JVMs of a run.

use std::{fs, iter};

use itertools::Itertools;

/// The `-X` options that do not tune memory, the collector or the compiler.
const NON_TUNING_PREFIXES: [&str; 7] =
    ["-Xbootclasspath", "-XX:On", "-XX:+ExitOn", "-XX:+CrashOn", "-XX:+HeapDump", "-XX:HeapDump", "-XX:ErrorFile"];

/// Splits `options` at the whitespace that is not quoted. Each keeps its quotes and variables for the container's shell.
fn split_options(options: &str) -> impl Iterator<Item = String> {
    // YARN puts the command in double quotes, so a site writes its own as \".
    let is_complete = |option: &str| shlex::split(&option.trim_end().replace("\\\"", "\"")).is_some();
    let pieces = options.split_inclusive(char::is_whitespace).map(String::from);
    let options = pieces.coalesce(move |option, next| match is_complete(&option) {
        true => Err((option, next)),
        false => Ok(option + &next),
    });
    options.map(|option| option.trim().to_owned()).filter(|option| !option.is_empty())
}

/// The site's `options` without its tuning, which suits the site's containers rather than ours.
pub fn remove_tuning(options: &str) -> String {
    let is_tuning = |option: &str| {
        let name = option.trim_start_matches(['\\', '\'', '"']);
        name.starts_with("-X") && !NON_TUNING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    split_options(options).filter(|option| !is_tuning(option)).join(" ")
}

/// The options that the JVM which fetches files inherits from this task's JVM, such as a trust store. They are read from
/// its command line, which has the admin options too, with variables and quotes resolved.
pub fn read_task_options() -> Vec<String> {
    let read_parent_id = |process_id: &u32| {
        let status = fs::read_to_string(format!("/proc/{process_id}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    // A --stage-executable may be a wrapper script, so the JVM need not be the parent.
    let mut ancestors = iter::successors(Some(std::os::unix::process::parent_id()), read_parent_id);
    let options = ancestors.find_map(|process_id| {
        let command = fs::read(format!("/proc/{process_id}/cmdline")).ok()?;
        let command = String::from_utf8_lossy(&command);
        let mut arguments = command.split('\0');
        arguments.next()?.ends_with("java").then(|| select_inherited(arguments))
    });
    options.unwrap_or_default()
}

/// Selects system properties, module options and the boot class path. Agents and JMX would claim the task's ports, and
/// logging or debugging options would print among the fetched bytes.
fn select_inherited<'a>(arguments: impl Iterator<Item = &'a str>) -> Vec<String> {
    const INCLUDED_PREFIXES: [&str; 4] = ["-D", "--add-", "--module-path", "-Xbootclasspath"];
    const EXCLUDED_SUBSTRINGS: [&str; 4] = ["com.sun.management", "log4j", "root.log", "debug"];
    let options = arguments.map(String::from).coalesce(|option, next| {
        let has_separate_value = option.starts_with("--") && !option.contains('=') && !next.starts_with('-');
        if has_separate_value { Ok(format!("{option}={next}")) } else { Err((option, next)) }
    });
    let is_inherited = |option: &String| {
        let name = option.split_once('=').map_or(option.as_str(), |(name, _)| name);
        INCLUDED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            && !EXCLUDED_SUBSTRINGS.iter().any(|substring| name.contains(substring))
    };
    options.filter(is_inherited).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_options_are_kept_or_removed_whole() {
        let kept = r#"-XX:OnOutOfMemoryError='kill -9 %p' -Da='b  -Xc' -Dd=\"$PWD/e -Xf\" -Dg=h\ -Xi"#;
        assert_eq!(remove_tuning(&format!("-Xmx3g\n  {kept} -Xloggc:'gc log' '-XX:Flags=a b' -XX:+UseG1GC")), kept);
    }

    #[test]
    fn fetching_jvm_inherits_properties_but_no_agent_or_logging() {
        let arguments = "-Xmx3g|-Djavax.net.ssl.trustStore=/debug/my store|-javaagent:a.jar|--add-opens|java.base/a=b|\
            -Dcom.sun.management.jmxremote.port=1|-Dsun.security.krb5.debug=true|-verbose:gc|YarnChild|127.0.0.1";
        let expected = ["-Djavax.net.ssl.trustStore=/debug/my store", "--add-opens=java.base/a=b"];
        assert_eq!(select_inherited(arguments.split('|')), expected);
    }
}
