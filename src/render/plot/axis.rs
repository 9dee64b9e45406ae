//! Places values along one side of a chart, and picks round ones to mark.

use super::brief;

pub(super) struct Axis {
    /// The ends, as powers of ten if the axis is logarithmic.
    low: f64,
    high: f64,
    step: f64,
    logarithmic: bool,
}

impl Axis {
    /// An axis with round ends that holds all the values it can show.
    pub fn over(values: impl Iterator<Item = f64>, logarithmic: bool) -> Self {
        let values = values.map(|value| if logarithmic { value.log10() } else { value });
        let ends = values.filter(|value| value.is_finite()).map(|value| (value, value));
        let (low, high) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let high = if high - low > low.abs() * 1e-9 { high } else { low + low.abs().max(1.0) };
        let rough = (high - low) / 6.0;
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|m| m * power).into_iter().find(|&step| step >= rough);
        let step = step.unwrap_or(10.0 * power).max(if logarithmic { 1.0 } else { 0.0 });
        Self {
            low: (low / step + 1e-9).floor() * step,
            high: (high / step - 1e-9).ceil() * step,
            step,
            logarithmic,
        }
    }

    /// How far along the axis a value is, from 0 to 1; `None` if the axis has no place for it.
    pub fn share(&self, value: f64) -> Option<f64> {
        let value = if self.logarithmic { value.log10() } else { value };
        value.is_finite().then(|| ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0))
    }

    /// Each mark's share of the axis, and its label.
    pub fn marks(&self) -> Vec<(f64, String)> {
        let steps = ((self.high - self.low) / self.step).round().max(1.0) as usize;
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let label = |value: f64| match decimals {
            _ if self.logarithmic => brief(10f64.powf(value)),
            0 => crate::render::thousands(value.round() + 0.0),
            _ => format!("{:.decimals$}", (value / self.step).round() * self.step + 0.0),
        };
        (0..=steps)
            .map(|index| (index as f64 / steps as f64, label(self.low + index as f64 * self.step)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: [f64; 2], logarithmic: bool) -> Vec<String> {
        Axis::over(values.into_iter(), logarithmic).marks().into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn marks_are_round_and_cover_the_values() {
        assert_eq!(labels([-0.13, 0.31], false), ["-0.2", "-0.1", "0.0", "0.1", "0.2", "0.3", "0.4"]);
        assert_eq!(labels([3.0, 900.0], true), ["1", "10", "100", "1,000"]);
    }
}
