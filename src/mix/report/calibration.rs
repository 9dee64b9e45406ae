//! A calibration as terminal text, JSON, CSV or a page, and its plot.

use std::io::{self, Write};

use super::{Format, write_json};
use crate::mix::{Calibration, Scores};
use crate::render::{Cell, Chart, Figure, Html, Page, Plot, Point, Table, counted, thousands};

pub fn write_calibration(out: &mut dyn Write, calibration: &Calibration, format: Format) -> io::Result<()> {
    let Scores { scored_messages, brier, blind_brier, log_loss, blind_log_loss } = calibration.scores;
    let agreeing = format!("{} of {}", calibration.agreeing_bins, calibration.bins.len());
    let networks = counted(calibration.networks - calibration.idle_networks, "network");
    let scored = thousands(scored_messages);
    match format {
        Format::Json => write_json(out, calibration),
        Format::Csv => out.write_all(table(calibration).csv().as_bytes()),
        Format::Table => write!(
            out,
            "{}\nOver {networks}, the estimate is inside the 95% interval in {agreeing} bins; about 1 in 20 misses by chance.\n\
             Over {scored} messages, the Brier score is {brier:.4} (blind: {blind_brier:.4}) and the log loss {log_loss:.4} bits (blind: {blind_log_loss:.4}); lower is better.\n",
            table(calibration).text()
        ),
        Format::Html => {
            let figures = Html::figures([
                Figure::new(agreeing, "bins hold their estimate; about 1 in 20 misses by chance"),
                Figure::new(
                    format!("{brier:.4}"),
                    format!("Brier score, against {blind_brier:.4} when blind to the rules"),
                ),
                Figure::new(
                    format!("{log_loss:.4}"),
                    format!("bits of log loss, against {blind_log_loss:.4} when blind"),
                ),
            ]);
            let page = Page::new("Calibration of the mix analysis")
                .subtitle(format!("{networks} simulated, {scored} messages scored"))
                .lead(
                    figures
                        + Html::columns([calibration_plot(calibration).html(), table(calibration).html()]),
                );
            out.write_all(page.render().as_bytes())
        }
    }
}

pub fn calibration_plot(calibration: &Calibration) -> Chart {
    let bins = &calibration.bins;
    let largest = bins.iter().map(|bin| bin.estimate).fold(0.0, f64::max);
    let points = bins.iter().map(|bin| Point {
        x: bin.estimate,
        y: bin.hits as f64 / bin.count as f64,
        interval: Some((bin.low, bin.high)),
    });
    Chart::new("Do links come true as often as estimated?", "Estimated probability", "Share that were true")
        .guide("Perfect calibration", [(0.0, 0.0), (largest, largest)])
        .points("Bin, with 95% interval", points)
}

fn table(calibration: &Calibration) -> Table {
    let mut table = Table::new(["count", "hits", "estimate", "low", "high", "agrees"]);
    for bin in &calibration.bins {
        let shares = [bin.estimate, bin.low, bin.high].map(|share| Cell::number(share, 4));
        table.push([bin.count.into(), bin.hits.into()].into_iter().chain(shares).chain([bin.agrees.into()]));
    }
    table
}
