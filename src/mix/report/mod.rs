//! Writes an analysis, a calibration or a simulation's truth, for people and for programs.

mod analysis;
mod calibration;
mod tables;

use std::io::{self, Write};

pub use self::analysis::write_analysis;
pub use self::calibration::{calibration_plot, write_calibration};
pub use self::tables::Listing;
use super::{Journey, Rules};
pub use crate::render::Format;
use crate::render::{Cell, counted, write_csv, write_json};

pub fn write_truth(out: &mut dyn Write, truth: &[Journey]) -> io::Result<()> {
    let row = |(message, journey): (usize, &Journey)| -> [Cell; 6] {
        let Journey { sender, receiver, route, compliant, output } = journey;
        [
            message.into(),
            sender.into(),
            receiver.into(),
            (*output).into(),
            (*compliant).into(),
            route.join(" ").into(),
        ]
    };
    write_csv(
        out,
        &["message", "sender", "receiver", "output", "compliant", "route"],
        (1..).zip(truth).map(row),
    )
}

/// The rules in a few words.
fn describe(rules: &Rules) -> String {
    let route = match &rules.length {
        Some(lengths) if !lengths.is_any() => {
            format!(
                "route length {lengths}, {}",
                if rules.repeats { "repeats allowed" } else { "no mix twice" }
            )
        }
        _ => "any route".to_owned(),
    };
    let (share, lengths) = (rules.non_compliant, rules.non_compliant_lengths());
    let others = [
        (share > 0.0).then(|| format!("non-compliant with chance {share} and length {lengths}")),
        (!rules.bridging.is_empty())
            .then(|| format!("known mixes for {}", counted(rules.bridging.len(), "sender"))),
        (!rules.profiles.is_empty())
            .then(|| format!("profiles for {}", counted(rules.profiles.len(), "sender"))),
    ];
    std::iter::once(route).chain(others.into_iter().flatten()).collect::<Vec<_>>().join("; ")
}
