//! `trackhound mix simulate`.

use std::path::PathBuf;

use anyhow::Result;
use trackhound::mix::report::write_truth;
use trackhound::mix::{Rules, Simulation};
use trackhound::render::{counted, thousands, write_atomically, write_atomically_with};

use super::{ScenarioArgs, emit, wrong_usage};

#[derive(clap::Args)]
#[command(
    after_help = "Unless told otherwise: 3 mixes, routes of 1-3, compliant clients, 20 senders and 20 receivers."
)]
pub struct Args {
    /// File for the observation, in place of standard output; NAME.csv is CSV, with NAME.rules.json beside it
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// CSV file for what really happened [default: NAME.truth.csv, beside --out]
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    /// The same seed gives the same network
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub fn run(args: Args) -> Result<()> {
    let out = args.out.as_deref().filter(|&out| out != "-");
    let truth_file = args.truth.or_else(|| Some(out?.with_extension("truth.csv")));
    if out.is_some() && out == truth_file.as_deref() {
        wrong_usage("--out and --truth name the same file");
    }
    let Simulation { observation, truth } = args.scenario.scenario(Rules::default())?.simulate(args.seed)?;
    let inside = thousands(truth.iter().filter(|journey| journey.output.is_none()).count());

    if let Some(csv) =
        out.filter(|out| out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv")))
    {
        write_atomically_with(csv, |out| observation.write_csv(out))?;
        let rules = csv.with_extension("rules.json");
        write_atomically(&rules, serde_json::to_string_pretty(&observation.rules)? + "\n")?;
        eprintln!("Analyse it with --rules {}", rules.display());
    } else {
        emit(out, |out| observation.write_json(out))?;
    }
    let whereabouts = match &truth_file {
        Some(file) => {
            write_atomically_with(file, |out| Ok(write_truth(out, &truth)?))?;
            format!("The truth is in {}", file.display())
        }
        None => "For the truth, give --truth FILE.".to_owned(),
    };
    eprintln!("Sent {}, with {inside} still inside. {whereabouts}", counted(truth.len(), "message"));
    Ok(())
}
