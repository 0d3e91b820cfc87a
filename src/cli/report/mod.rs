//! `--report`: one self-contained page about a result. The template escapes all of the user's text.

mod charts;
mod excerpt;

use std::time::SystemTime;

use anyhow::Result;
use chrono::{DateTime, Utc};
pub use excerpt::Excerpt;
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::identity;
use super::summary::{self, Figures};
use crate::base::counted;
use crate::formats::rows::{Field, Kind};
use crate::rounds::job::{Bars, Job, Schema};
use crate::rounds::plan::Plan;
use crate::rounds::{counters, shell};

const STYLE: &str = include_str!("style.css");

pub fn page(job: &dyn Job, plan: &Plan, schema: &Schema, figures: &Figures, mut excerpt: Excerpt) -> Result<String> {
    let summary = summary::text(plan, figures);
    let (details, headline) = summary.rsplit_once('\n').unwrap_or(("", &summary));
    let options = identity::of_options(job, plan.job.clone());
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "hoprank " (figures.command) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { "hoprank " (figures.command) }
                pre { (command_line()) }
                p { (DateTime::<Utc>::from(SystemTime::now()).format("%Y-%m-%d %H:%M UTC")) ", version " (env!("CARGO_PKG_VERSION")) }
                p { @for (option, value) in options { code { (option) @if value != "true" { " " (value.trim_matches('"')) } } " " } }
                p class="headline" { (headline) }
                main {
                    div {
                        section { h2 { (schema.heading) } (table(&schema.fields, &excerpt.first_rows, figures.rows)) }
                    }
                    div {
                        @if let Some((column, heading)) = schema.most_frequent.filter(|_| !excerpt.first_rows.is_empty()) {
                            section { h2 { (heading) } (most_frequent(&schema.fields[column], &mut excerpt, figures.rows)) }
                        }
                        @for (title, svg) in result_charts(plan, figures)? { section { h2 { (title) } (PreEscaped(svg)) } }
                    }
                }
                h2 { "The input and the run" }
                @for line in details.lines() { p { (line) } }
                main { @for (title, svg) in run_charts(figures)? { section { h3 { (title) } (PreEscaped(svg)) } } }
            }
        }
    };
    Ok(page.into_string())
}

/// Without the values of `-D`, which may be keys to a file system.
fn command_line() -> String {
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let shown = |(before, word): (String, String)| {
        let is_setting =
            before == "-D" || word.trim_start_matches(['-', 'q']).starts_with('D') && word.starts_with('-');
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=/.,:@+".contains(c));
        match word.rsplit_once('=').filter(|_| is_setting) {
            Some(_) => format!("{}=...", word.replacen("-D=", "-D", 1).split('=').next().unwrap_or_default()),
            None if is_plain => word,
            None => shell::quote(word),
        }
    };
    format!("hoprank {}", words.tuple_windows().map(shown).join(" "))
}

fn table(fields: &[Field], rows: &[Vec<String>], all_rows: u64) -> Markup {
    let class = |field: &Field| matches!(field.kind, Kind::Count | Kind::Number).then_some("figure");
    let text = |field: &Field, cell: &String| {
        cell.parse().ok().filter(|_| field.kind == Kind::Number).map_or(cell.clone(), rounded)
    };
    html! {
        table {
            tr { @for field in fields { th class=[class(field)] { (field.name) } } }
            @for row in rows { tr { @for (field, cell) in fields.iter().zip(row) { td class=[class(field)] { (text(field, cell)) } } } }
        }
        @if all_rows > rows.len() as u64 { p { "of " (counted(all_rows, "row")) } }
    }
}

fn most_frequent(field: &Field, excerpt: &mut Excerpt, all_rows: u64) -> Markup {
    let rows = excerpt.most_frequent();
    html! {
        (table(&[field.clone(), Field::count("times")], &rows, 0))
        @if excerpt.rows < all_rows { p { "in the first " (counted(excerpt.rows, "row")) } }
    }
}

/// To three digits, or to a whole number.
fn rounded(number: f64) -> String {
    match number.abs() {
        0.0 => "0".into(),
        ..1e-4 => format!("{number:.2e}"),
        size => format!("{number:.*}", (2 - size.log10().floor() as i32).max(0) as usize),
    }
}

fn result_charts(plan: &Plan, figures: &Figures) -> Result<Vec<(&'static str, String)>> {
    let draw = |Bars { title, x_title, y_title, bars }: &Bars| {
        charts::bars(bars, x_title, y_title, false).map(|it| (*title, it))
    };
    let mut all: Vec<_> = figures.findings.charts.iter().map(draw).try_collect()?;
    let nodes = |bits| (degree_label(bits), plan.state.totals.at(counters::DEGREES, bits) as f64);
    let mut degrees = (0..=32).map(nodes).collect_vec();
    degrees.truncate(degrees.iter().rposition(|&(_, nodes)| nodes > 0.0).map_or(1, |last| last + 1));
    let x_title = format!("{}, from", figures.findings.degree_name.unwrap_or("links"));
    all.push(("Nodes by their links", charts::bars(&degrees, &x_title, "nodes", true)?));
    Ok(all)
}

fn run_charts(figures: &Figures) -> Result<Vec<(&'static str, String)>> {
    let mut all = vec![("Time of each phase", charts::bars(&phases(figures), "", "seconds", false)?)];
    if !figures.findings.convergence.is_empty() {
        all.push(("Convergence", charts::curve(&figures.findings.convergence)?));
    }
    if figures.blocks > 1 {
        all.push(("Block balance", charts::bars(&balance(figures), "block", "links", false)?));
    }
    Ok(all)
}

/// The least degree with so many bits.
fn degree_label(bits: usize) -> String {
    match bits {
        0..=10 => ((1u32 << bits) / 2).to_string(),
        11..=20 => format!("{}K", 1 << (bits - 11)),
        _ => format!("{}M", 1 << (bits - 21)),
    }
}

/// Links by block, or by the first of each run of blocks.
fn balance(figures: &Figures) -> Vec<(String, f64)> {
    let first = |bar: usize| (bar * figures.blocks as usize).div_ceil(figures.block_links.len());
    figures.block_links.iter().enumerate().map(|(bar, &links)| (first(bar).to_string(), links as f64)).collect()
}

/// The phases, with numbered rounds of one name as one.
fn phases(figures: &Figures) -> Vec<(String, f64)> {
    let name = |phase: &(String, f64)| phase.0.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-').to_owned();
    let total = |run: &[(String, f64)]| (name(&run[0]), run.iter().map(|phase| phase.1).sum());
    figures.phases.chunk_by(|a, b| name(a) == name(b)).map(total).collect()
}
