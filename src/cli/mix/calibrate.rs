//! `trackhound mix calibrate`.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::ProgressBar;
use trackhound::mix::report::{Format, calibration_plot, write_calibration};
use trackhound::mix::{Evaluation, Rules, calibrate};
use trackhound::render::{Plot, write_atomically};

use super::{OutputArgs, ScenarioArgs, count, emit};

/// As in the published evaluation.
const NON_COMPLIANT: f64 = 0.1;

#[derive(clap::Args)]
#[command(
    after_help = "Unless told otherwise: 3 mixes, routes of 1-3, non-compliant clients with chance 0.1, 20 senders and 20 receivers."
)]
pub struct Args {
    /// Networks to simulate and analyse
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = count())]
    networks: usize,
    #[command(flatten)]
    output: OutputArgs,
    /// Also draw the plot in this SVG file; the html format has it already
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Samples for each network
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = count())]
    samples: usize,
    /// Weigh every hidden state of small networks, in place of sampling
    #[arg(long, conflicts_with = "samples")]
    exact: bool,
    /// Links to bin from each network; more than one are not quite independent
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count())]
    links_each: usize,
    /// The most bins to make
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = count())]
    bins: usize,
    /// The same seed gives the same results
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn run(args: Args) -> Result<()> {
    let evaluation = Evaluation {
        scenario: args.scenario.scenario(Rules { non_compliant: NON_COMPLIANT, ..Rules::default() })?,
        networks: args.networks,
        samples: (!args.exact).then_some(args.samples),
        links: args.links_each,
        bins: args.bins,
        seed: args.seed,
    };
    let bar = ProgressBar::new(args.networks as u64);
    let calibration = calibrate(&evaluation, &|| bar.inc(1));
    bar.finish_and_clear();
    let calibration = calibration?;
    emit(args.output.out.as_deref(), |out| Ok(write_calibration(out, &calibration, args.output.format())?))?;
    match args.plot {
        Some(file) => write_atomically(&file, calibration_plot(&calibration).svg())?,
        None if args.output.format() == Format::Table => {
            eprintln!("For the plot, give --plot FILE.svg or --format html.")
        }
        None => {}
    }
    Ok(())
}
