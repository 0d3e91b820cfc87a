//! The `console` blocks of the README and the docs run as printed, and print what they show.

use crate::sandbox::{Sandbox, repository};

/// Runs a page's examples in order in one folder. Returns how many there were.
pub fn run_examples(page: &str) -> usize {
    let (text, sandbox) = (std::fs::read_to_string(repository().join(page)).unwrap(), Sandbox::new());
    sandbox.out(&format!(
        "mkdir fixtures; cp -R '{0}/fixtures/demo' fixtures; cp -R '{0}/examples' .",
        repository().display()
    ));
    let blocks = text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut count = 0;
    for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let lines: Vec<&str> = example.lines().collect();
        let is_last = |line: &&str| if lines[0].ends_with("<<'END'") { *line == "END" } else { !line.ends_with('\\') };
        let length = lines.iter().position(is_last).unwrap() + 1;
        let printed = sandbox.out(&lines[..length].join("\n"));
        assert_eq!(printed.lines().collect::<Vec<_>>(), lines[length..], "{page}: {}", lines[0]);
        count += 1;
    }
    count
}

#[test]
fn the_examples_print_what_they_show() {
    assert!(run_examples("README.md") > 0);
    for page in ["tutorial", "recommend", "degrees", "pagerank", "input", "tables", "running"] {
        assert!(run_examples(&format!("docs/{page}.md")) > 0, "{page}");
    }
}

#[test]
#[ignore = "needs DuckDB"]
fn the_recipes_print_what_they_show() {
    assert!(run_examples("docs/recipes.md") > 0);
}
