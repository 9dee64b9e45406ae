//! Lines and points on two axes.

use super::axis::Axis;
use super::{Anchor, Canvas, INK, LABEL_CHARS, LINE, MUTED, Plot, SERIES, WIDTH, brief, room_for, shortened};

const TOP: f64 = 12.0;
const BOTTOM: f64 = 312.0;
const RIGHT: f64 = WIDTH - 28.0;
const LEGEND_ROW_HEIGHT: f64 = 20.0;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The ends of a vertical error bar.
    pub interval: Option<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Line,
    Guide,
    Dots,
}

struct Series {
    name: String,
    mark: Mark,
    points: Vec<Point>,
}

/// Series with the same name share a colour and an entry in the legend. A nameless one has no entry.
#[derive(Default)]
pub struct Chart {
    title: String,
    x_label: String,
    y_label: String,
    series: Vec<Series>,
    /// Points that the axes reach, though nothing is drawn there.
    corners: Vec<(f64, f64)>,
    log_x: bool,
}

impl Chart {
    pub fn new(title: &str, x_label: &str, y_label: &str) -> Self {
        Self { title: title.into(), x_label: x_label.into(), y_label: y_label.into(), ..Self::default() }
    }

    pub fn line(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(name, Mark::Line, points.into_iter().map(|(x, y)| Point { x, y, interval: None }))
    }

    /// A grey dashed line to compare with, such as chance or the ideal.
    pub fn guide(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.with(name, Mark::Guide, points.into_iter().map(|(x, y)| Point { x, y, interval: None }))
    }

    pub fn points(self, name: &str, points: impl IntoIterator<Item = Point>) -> Self {
        self.with(name, Mark::Dots, points)
    }

    /// Stretches the axes to reach these points, such as (0, 0) and (1, 1).
    pub fn spanning(mut self, corners: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.corners.extend(corners);
        self
    }

    pub fn log_x(self) -> Self {
        Self { log_x: true, ..self }
    }

    fn with(mut self, name: &str, mark: Mark, points: impl IntoIterator<Item = Point>) -> Self {
        self.series.push(Series { name: name.to_owned(), mark, points: points.into_iter().collect() });
        self
    }

    fn axes(&self) -> (Axis, Axis) {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let xs = points().map(|point| point.x).chain(self.corners.iter().map(|corner| corner.0));
        let ends = points().filter_map(|point| point.interval).flat_map(<[f64; 2]>::from);
        let ys = points().map(|point| point.y).chain(ends).chain(self.corners.iter().map(|corner| corner.1));
        (Axis::over(xs, self.log_x), Axis::over(ys, false))
    }

    /// The first series of each name, with the colour and stroke of them all.
    fn legend(&self) -> Vec<(&Series, &'static str, &'static str)> {
        let mut legend: Vec<(&Series, _, _)> = Vec::new();
        for series in &self.series {
            if legend.iter().all(|(known, ..)| known.name != series.name) {
                let index = legend.iter().filter(|(known, ..)| known.mark != Mark::Guide).count();
                let (colour, stroke) = match series.mark {
                    Mark::Guide => (MUTED, "stroke-dasharray:5 4"),
                    _ if index < SERIES.len() => (SERIES[index], "stroke-width:2"),
                    _ => (SERIES[index % SERIES.len()], "stroke-width:2;stroke-dasharray:2 3"),
                };
                legend.push((series, colour, stroke));
            }
        }
        legend
    }

    /// Draws the legend below the axes, and returns where it ends.
    fn draw_legend(&self, canvas: &mut Canvas, left: f64) -> f64 {
        let (mut x, mut y) = (WIDTH, BOTTOM + 44.0);
        for (series, colour, stroke) in
            self.legend().into_iter().filter(|(series, ..)| !series.name.is_empty())
        {
            let width = 30.0 + room_for([&series.name]);
            if x + width > WIDTH {
                (x, y) = (left, y + LEGEND_ROW_HEIGHT);
            }
            match series.mark {
                Mark::Dots => canvas.dot((x + 12.0, y), colour, &series.name),
                _ => canvas.line([(x, y), (x + 18.0, y)], colour, stroke),
            }
            canvas.label((x + 24.0, y), Anchor::Start, INK, &shortened(&series.name, LABEL_CHARS));
            x += width;
        }
        y + LEGEND_ROW_HEIGHT / 2.0
    }
}

impl Plot for Chart {
    fn title(&self) -> &str {
        &self.title
    }

    fn svg(&self) -> String {
        let (x_axis, y_axis) = self.axes();
        let left = 24.0 + room_for(y_axis.marks().iter().map(|(_, label)| label));
        let across = |share: f64| left + share * (RIGHT - left);
        let up = |share: f64| BOTTOM - share * (BOTTOM - TOP);
        let place = |x, y| Some((across(x_axis.share(x)?), up(y_axis.share(y)?)));

        let mut canvas = Canvas::default();
        for (share, label) in x_axis.marks() {
            canvas.line([(across(share), TOP), (across(share), BOTTOM)], LINE, "");
            canvas.label((across(share), BOTTOM + 14.0), Anchor::Middle, MUTED, &label);
        }
        for (share, label) in y_axis.marks() {
            canvas.line([(left, up(share)), (RIGHT, up(share))], LINE, "");
            canvas.label((left - 8.0, up(share)), Anchor::End, MUTED, &label);
        }
        canvas.label((across(0.5), BOTTOM + 36.0), Anchor::Middle, INK, &self.x_label);
        canvas.upright_label((10.0, up(0.5)), Anchor::Middle, INK, &self.y_label);

        for (first, colour, stroke) in self.legend() {
            for series in self.series.iter().filter(|series| series.name == first.name) {
                if series.mark != Mark::Dots && series.points.len() > 1 {
                    canvas.line(
                        series.points.iter().filter_map(|point| place(point.x, point.y)),
                        colour,
                        stroke,
                    );
                    continue;
                }
                for &Point { x, y, interval } in &series.points {
                    let Some(centre) = place(x, y) else { continue };
                    if let Some((low, high)) = interval {
                        canvas.line(
                            [place(x, low), place(x, high)].into_iter().flatten(),
                            colour,
                            "stroke-width:1.5",
                        );
                    }
                    canvas.dot(centre, colour, &format!("{}, {}", brief(x), brief(y)));
                }
            }
        }
        let height = self.draw_legend(&mut canvas, left);
        canvas.finish(&self.title, WIDTH, height)
    }
}
