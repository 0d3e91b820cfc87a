//! The report's charts, as SVG. None of the user's text goes into them.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

const SIZE: (u32, u32) = (600, 230);
const INK: RGBColor = RGBColor(0x2b, 0x6c, 0xb0);
const GRID: RGBColor = RGBColor(0xe2, 0xe6, 0xec);
const FONT: (&str, u32) = ("sans-serif", 15);

fn svg(draw: impl FnOnce(&mut ChartBuilder<SVGBackend>) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    let area: DrawingArea<_, Shift> = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    draw(ChartBuilder::on(&area).margin(10).x_label_area_size(42).y_label_area_size(68))?;
    area.present()?;
    drop(area);
    Ok(svg)
}

fn short(value: f64) -> String {
    let (unit, suffix) =
        [(1e9, "G"), (1e6, "M"), (1e3, "K")].into_iter().find(|&(unit, _)| value >= unit).unwrap_or((1.0, ""));
    format!("{}{suffix}", (value / unit * 1e4).round() / 1e4)
}

/// A longer label would run into the next.
fn clipped(label: &str) -> String {
    if label.chars().count() <= 11 { label.into() } else { label.chars().take(8).chain(['…']).collect() }
}

/// A label for each whole power of ten on an axis of logarithms.
fn power_label(logarithm: f64, label: impl Fn(f64) -> String) -> String {
    if (logarithm - logarithm.round()).abs() < 1e-9 { label(logarithm.round()) } else { String::new() }
}

pub fn bars(bars: &[(String, f64)], x_title: &str, y_title: &str, logarithmic: bool) -> Result<String> {
    let floor = if logarithmic { -0.3 } else { 0.0 };
    let height = |value: f64| if logarithmic { value.log10().max(floor) } else { value };
    let top = bars.iter().map(|bar| height(bar.1)).fold(1e-4, f64::max) * 1.08;
    let label = |x: &f64| power_label(*x, |x| bars.get(x as usize).map(|bar| clipped(&bar.0)).unwrap_or_default());
    let value = |y: &f64| if logarithmic { power_label(*y, |y| short(10f64.powf(y))) } else { short(*y) };
    svg(|builder| {
        let mut chart = builder.build_cartesian_2d(-0.6..bars.len() as f64 - 0.4, floor..top)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_desc(x_title)
            .y_desc(y_title);
        mesh.x_labels(bars.len().min(18) + 1).y_labels(7).x_label_formatter(&label).y_label_formatter(&value).draw()?;
        let bar = |(x, bar): (usize, &(String, f64))| {
            Rectangle::new([(x as f64 - 0.4, floor), (x as f64 + 0.4, height(bar.1))], INK.filled())
        };
        chart.draw_series(bars.iter().enumerate().map(bar))?;
        Ok(())
    })
}

/// Error bounds by superstep.
pub fn curve(bounds: &[(u64, f64)]) -> Result<String> {
    let points: Vec<(f64, f64)> = bounds.iter().map(|&(step, bound)| (step as f64, bound.max(1e-17).log10())).collect();
    let (last, lowest) = points.iter().fold((1.0, 0.0), |(x, y), point| (point.0.max(x), point.1.min(y)));
    svg(|builder| {
        let mut chart = builder.build_cartesian_2d(0.0..last + 0.5, lowest.floor()..0.5)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(GRID).label_style(FONT).x_desc("superstep").y_desc("L1 error bound");
        let (step, bound) =
            (|x: &f64| power_label(*x, short), |y: &f64| power_label(*y, |y| format!("1e{}", y as i32)));
        mesh.x_label_formatter(&step).y_label_formatter(&bound).draw()?;
        chart.draw_series(LineSeries::new(points.iter().copied(), INK.stroke_width(2)))?;
        chart.draw_series(points.iter().map(|&point| Circle::new(point, 3, INK.filled())))?;
        Ok(())
    })
}
