//! `trackhound mix`, and the options that its commands share.

mod analyse;
mod calibrate;
mod simulate;

use std::path::PathBuf;

use anyhow::Result;
use trackhound::mix::{Lengths, Rules, Scenario};

use super::output::{OutputArgs, count, emit, wrong_usage};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Simulate a network, and write what an observer sees of it
    Simulate(simulate::Args),
    /// Work out from an observation who probably wrote to whom
    #[command(alias = "analyze")]
    Analyse(analyse::Args),
    /// Check on simulated networks that links come true as often as estimated
    Calibrate(calibrate::Args),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Simulate(args) => simulate::run(args),
        Command::Analyse(args) => analyse::run(args),
        Command::Calibrate(args) => calibrate::run(args),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "How clients choose routes")]
struct RuleArgs {
    /// JSON file of rules, which can hold each sender's profile and known mixes; options override it
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Mixes in the network
    #[arg(long, value_name = "N", value_parser = count())]
    mixes: Option<usize>,
    /// Mixes on a route: 3, 1-3, or chances as 1:0.2,2:0.3,3:0.5; analyse also takes "any"
    #[arg(long, value_name = "LENGTHS")]
    length: Option<Lengths>,
    /// Let a route use a mix twice
    #[arg(long)]
    repeats: bool,
    /// Chance, from 0 to 1, that a message's client ignores the rules
    #[arg(long, value_name = "CHANCE", value_parser = chance)]
    non_compliant: Option<f64>,
    /// Mixes on such a client's route [default: 1-32]
    #[arg(long, value_name = "LENGTHS")]
    non_compliant_length: Option<Lengths>,
}

impl RuleArgs {
    /// The rules of the file, or else `others`, with the options put over them.
    fn over(self, others: Rules) -> Result<Rules> {
        let rules = self.rules.as_deref().map_or(Ok(others), Rules::read)?;
        Ok(Rules {
            mixes: self.mixes.or(rules.mixes),
            length: self.length.or(rules.length),
            repeats: self.repeats || rules.repeats,
            non_compliant: self.non_compliant.unwrap_or(rules.non_compliant),
            non_compliant_length: self.non_compliant_length.or(rules.non_compliant_length),
            ..rules
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "The simulated network")]
struct ScenarioArgs {
    /// Messages to send
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = count())]
    messages: usize,
    /// Messages that a mix waits for [default: 3]
    #[arg(long, value_name = "N", value_parser = count())]
    threshold: Option<usize>,
    /// Senders to draw from
    #[arg(long, value_name = "N", value_parser = count())]
    senders: Option<usize>,
    /// Receivers to draw from
    #[arg(long, value_name = "N", value_parser = count())]
    receivers: Option<usize>,
    /// Let each sender know only so many random mixes: 3, or 3-5
    #[arg(long, value_name = "SIZES")]
    bridging: Option<Lengths>,
    /// Give each sender a random profile over so many receivers
    #[arg(long, value_name = "N", value_parser = count())]
    profiles: Option<usize>,
    /// Messages that a mix keeps back in each round
    #[arg(long, value_name = "N", default_value_t = 0)]
    pool: usize,
    /// Empty the mixes at the end, so that no message is still inside
    #[arg(long)]
    drain: bool,
    #[command(flatten)]
    rules: RuleArgs,
}

impl ScenarioArgs {
    /// `usual` stands in for a file of rules. Options that contradict each other end the program.
    fn scenario(self, usual: Rules) -> Result<Scenario> {
        let rules = self.rules.over(usual)?;
        let scenario = Scenario {
            rules: Rules {
                threshold: self.threshold.or(rules.threshold),
                receivers: self.receivers.or(rules.receivers),
                ..rules
            },
            messages: self.messages,
            senders: self.senders,
            known_mixes: self.bridging,
            contacts: self.profiles,
            pool: self.pool,
            drain: self.drain,
        };
        if let Err(error) = scenario.check() {
            wrong_usage(&format!("{error:#}"));
        }
        Ok(scenario)
    }
}

fn chance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|chance| (0.0..=1.0).contains(chance))
        .ok_or("it must be a number from 0 to 1, such as 0.1")
}
