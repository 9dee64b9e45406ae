//! SVG plots. In a page they take its colours, light or dark; as files they bring their own.

mod axis;
mod bars;
mod chart;
mod heat_map;
mod network;

pub use self::bars::Bars;
pub use self::chart::{Chart, Point};
pub use self::heat_map::HeatMap;
pub use self::network::{Hub, Network};
use super::text::shortened;
use super::{Html, escape, thousands};

const WIDTH: f64 = 560.0;
/// A generous mean width of a character, for leaving room; SVG cannot measure text.
const CHAR_WIDTH: f64 = 8.2;
const LABEL_CHARS: usize = 34;

const INK: &str = "var(--ink,#1c2128)";
const MUTED: &str = "var(--muted,#59626d)";
const LINE: &str = "var(--line,#dcdfe3)";
const CARD: &str = "var(--card,#fff)";
const SERIES: [&str; 6] = [
    "var(--series-0,#2a6fd0)",
    "var(--series-1,#d9661f)",
    "var(--series-2,#1b9467)",
    "var(--series-3,#a04bb8)",
    "var(--series-4,#a88400)",
    "var(--series-5,#d23f6c)",
];

/// A drawing with a title.
pub trait Plot {
    fn title(&self) -> &str;

    /// The drawing as an SVG document.
    fn svg(&self) -> String;

    /// The drawing under its title, for a page.
    fn html(&self) -> Html {
        Html::trusted(format!(
            "<figure><figcaption>{}</figcaption>{}</figure>",
            escape(self.title()),
            self.svg()
        ))
    }
}

/// The shapes drawn so far.
#[derive(Default)]
struct Canvas(String);

/// Which part of a text stands at the place given.
#[derive(Clone, Copy)]
enum Anchor {
    Start,
    Middle,
    End,
}

impl Canvas {
    fn label(&mut self, (x, y): (f64, f64), anchor: Anchor, colour: &str, text: &str) {
        let anchor = ["start", "middle", "end"][anchor as usize];
        self.0 += &format!(
            r#"<text x="{x:.1}" y="{y:.1}" dy=".35em" text-anchor="{anchor}" style="fill:{colour}">{}</text>"#,
            escape(text)
        );
    }

    /// A label that reads upwards.
    fn upright_label(&mut self, (x, y): (f64, f64), anchor: Anchor, colour: &str, text: &str) {
        self.0 += &format!(r#"<g transform="rotate(-90 {x:.1} {y:.1})">"#);
        self.label((x, y), anchor, colour, text);
        self.0 += "</g>";
    }

    fn line(&mut self, points: impl IntoIterator<Item = (f64, f64)>, colour: &str, style: &str) {
        let points: String = points.into_iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        self.0 += &format!(r#"<polyline points="{points}" style="fill:none;stroke:{colour};{style}"/>"#);
    }

    fn rectangle(&mut self, (x, y): (f64, f64), (width, height): (f64, f64), style: &str, tip: &str) {
        self.0 += &format!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" style="{style}"><title>{}</title></rect>"#,
            escape(tip)
        );
    }

    fn dot(&mut self, (x, y): (f64, f64), colour: &str, tip: &str) {
        self.0 += &format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" style="fill:{colour}"><title>{}</title></circle>"#,
            escape(tip)
        );
    }

    fn finish(self, title: &str, width: f64, height: f64) -> String {
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" style="font:13px system-ui,sans-serif;background:{CARD}"><title>{}</title>{}</svg>"#,
            escape(title),
            self.0
        )
    }
}

/// The room that the longest of these labels needs, once shortened to [`LABEL_CHARS`].
fn room_for(labels: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
    let chars = |label: &str| shortened(label, LABEL_CHARS).chars().count();
    labels.into_iter().map(|label| chars(label.as_ref())).max().unwrap_or(0) as f64 * CHAR_WIDTH + 10.0
}

/// A number to about three figures, without needless zeros.
fn brief(value: f64) -> String {
    if value.abs() >= 100.0 {
        return thousands(value.round());
    }
    let decimals = (2.0 - value.abs().log10().floor()).clamp(1.0, 9.0) as usize;
    format!("{:.decimals$}", value + 0.0).trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_figures() {
        let numbers = [0.0, 10.0, 0.012345, -2.5, 12345.6];
        assert_eq!(numbers.map(brief), ["0", "10", "0.0123", "-2.5", "12,346"]);
    }

    #[test]
    fn hostile_labels_and_odd_numbers_still_make_a_drawing() {
        let evil = "</svg><script>";
        for value in [0.0, -3.0, 1e300, f64::NAN, f64::INFINITY] {
            let chart = Chart::new(evil, evil, evil).line(evil, [(value, value)]);
            let drawings = [
                Bars::new(evil).bar(evil, value).svg(),
                chart
                    .points(evil, [Point { x: 1.0, y: value, interval: Some((value, value)) }])
                    .log_x()
                    .svg(),
                HeatMap::new(evil, (evil, vec![evil.into()]), (evil, vec![evil.into()]), |_, _| value).svg(),
            ];
            for svg in drawings {
                assert!(!svg.contains("<script") && !svg.contains("NaN") && !svg.contains("inf"), "{svg}");
            }
        }
    }
}
