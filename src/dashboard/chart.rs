//! Charts as SVG. Places are percentages, so that a chart fits any width and its words keep their size.

use jiff::civil::Date;
use maud::{Markup, html};

pub struct Chart<'a> {
    pub title: &'a str,
    /// The figure that sums the chart up.
    pub headline: String,
    pub days: &'a [Date],
    pub show: fn(f64) -> String,
}

impl Chart<'_> {
    /// The scale reaches at least `least_top`, so that a little does not look like a lot.
    pub fn bars(&self, values: &[f64], least_top: f64) -> Markup {
        let top = values.iter().copied().fold(least_top, f64::max);
        let width = 100.0 / values.len() as f64;
        let bars = html! {
            @for (at, &value) in values.iter().enumerate().filter(|(_, value)| **value > 0.0) {
                rect.bar x=(percent((at as f64 + 0.15) * width)) width=(percent(width * 0.7)) rx="1.5"
                    y=(percent(100.0 - value / top * 100.0)) height=(percent(value / top * 100.0)) {}
            }
        };
        self.frame((0.0, top), &values.iter().copied().map(Some).collect::<Vec<_>>(), &bars)
    }

    pub fn line(&self, values: &[Option<f64>]) -> Markup {
        self.frame(scale(values), values, &trace(values))
    }

    fn frame(&self, (bottom, top): (f64, f64), values: &[Option<f64>], marks: &Markup) -> Markup {
        let width = 100.0 / self.days.len() as f64;
        let name = |day: &Date| day.strftime("%-d %b").to_string();
        html! {
            figure.card.chart {
                figcaption { span.muted { (self.title) } strong { (self.headline) } }
                div.scale aria-hidden="true" { span { ((self.show)(top)) } span { ((self.show)(bottom)) } }
                svg role="img" aria-label={ (self.title) ": " (self.headline) } {
                    @for y in ["0%", "50%", "100%"] { line.grid x1="0" x2="100%" y1=(y) y2=(y) {} }
                    (marks)
                    @for (at, (day, value)) in self.days.iter().zip(values).enumerate() {
                        rect.day x=(percent(at as f64 * width)) width=(percent(width)) height="100%" {
                            title { (name(day)) ": " (value.map_or("not measured".to_owned(), self.show)) }
                        }
                    }
                }
                div.dates aria-hidden="true" { span { (name(&self.days[0])) } span { "today" } }
            }
        }
    }
}

pub fn sparkline(values: &[Option<f64>]) -> Markup {
    html! { svg.spark aria-hidden="true" { (trace(values)) } }
}

/// Round bounds around the values.
fn scale(values: &[Option<f64>]) -> (f64, f64) {
    let known = || values.iter().flatten().copied();
    let bottom = (known().reduce(f64::min).unwrap_or(0.0) / 5.0).floor().min(19.0) * 5.0;
    let top = (known().reduce(f64::max).unwrap_or(100.0) / 5.0).ceil() * 5.0;
    (bottom, top.max(bottom + 5.0))
}

fn trace(values: &[Option<f64>]) -> Markup {
    let (bottom, top) = scale(values);
    let place = |(at, value): (usize, &Option<f64>)| {
        let x = (at as f64 + 0.5) * 100.0 / values.len() as f64;
        Some((percent(x), percent(100.0 - ((*value)? - bottom) / (top - bottom) * 100.0)))
    };
    let points: Vec<_> = values.iter().enumerate().filter_map(place).collect();
    html! {
        @for pair in points.windows(2) { line.trace x1=(pair[0].0) y1=(pair[0].1) x2=(pair[1].0) y2=(pair[1].1) {} }
        @if let Some((x, y)) = points.last() { circle.bar cx=(x) cy=(y) r="3" {} }
    }
}

fn percent(value: f64) -> String {
    format!("{value:.1}%")
}
