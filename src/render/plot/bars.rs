//! Horizontal bars, each with its name and value. Negative ones point left, in another colour.

use super::{Anchor, Canvas, INK, LABEL_CHARS, MUTED, Plot, SERIES, WIDTH, brief, room_for, shortened};

const ROW_HEIGHT: f64 = 24.0;

pub struct Bars {
    title: String,
    bars: Vec<(String, f64)>,
}

impl Bars {
    pub fn new(title: &str) -> Self {
        Self { title: title.to_owned(), bars: Vec::new() }
    }

    /// Adds bars below those already there.
    pub fn bars(mut self, bars: impl IntoIterator<Item = (impl Into<String>, f64)>) -> Self {
        let finite = bars.into_iter().filter(|(_, value)| value.is_finite());
        self.bars.extend(finite.map(|(name, value)| (name.into(), value)));
        self
    }

    pub fn bar(self, name: &str, value: f64) -> Self {
        self.bars([(name, value)])
    }
}

impl Plot for Bars {
    fn title(&self) -> &str {
        &self.title
    }

    fn svg(&self) -> String {
        let values = || self.bars.iter().map(|&(_, value)| value);
        let (low, high) = (values().fold(0.0, f64::min), values().fold(0.0, f64::max));
        let left = room_for(self.bars.iter().map(|(name, _)| name));
        let room = WIDTH - left - room_for(values().map(brief));
        let place = |value: f64| left + (value - low) / (high - low).max(f64::MIN_POSITIVE) * room;
        let mut canvas = Canvas::default();
        for (row, (name, value)) in self.bars.iter().enumerate() {
            let middle = (row as f64 + 0.5) * ROW_HEIGHT;
            let (start, end) = (place(value.min(0.0)), place(value.max(0.0)));
            let fill = format!("fill:{};rx:2px", SERIES[usize::from(*value < 0.0)]);
            canvas.label((left - 8.0, middle), Anchor::End, INK, &shortened(name, LABEL_CHARS));
            canvas.rectangle((start, middle - 8.0), (end - start, 16.0), &fill, name);
            canvas.label((end + 6.0, middle), Anchor::Start, MUTED, &brief(*value));
        }
        canvas.finish(&self.title, WIDTH, self.bars.len().max(1) as f64 * ROW_HEIGHT)
    }
}
