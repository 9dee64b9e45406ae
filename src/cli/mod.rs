//! A file a command: parse, call the library, print.
//!
//! Results go to standard output through `writeln!`, so that a closed pipe is an error and no panic.

mod audit;
mod classify;
mod compare;
mod crawl;
mod export;
mod generate;
mod import;
mod logins;
mod manual;
mod mix;
mod model;
mod output;
mod recrawl;
mod traffic;
mod worker;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Ends `--help` and the man page.
const GUIDE: &str = "\
Examples:
  trackhound generate sites.txt --out output
  trackhound audit https://example.com
  trackhound export output --format hosts > hosts.txt

A crawl that is interrupted goes on when the same command is run again.

The exit status is 0, or 1 for a failure, 2 for wrong usage, and 3 if `audit --fail-on` finds something.";

#[derive(Parser)]
#[command(version, about, after_help = GUIDE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make a blocklist from a list of sites: crawl, classify, recrawl and write it
    Generate(generate::Args),
    /// Show what one site's third parties do, before and after consent
    Audit(audit::Args),
    /// Visit the sites, and store what they do
    Crawl(crawl::Args),
    /// Read visits from HAR files, tracker-radar-collector or OpenWPM, in place of crawling
    Import(import::Args),
    /// Judge the scripts and requests of a crawl, and write the list, its tables and the report
    Classify(classify::Args),
    /// Load sites again with the list on, hold back the rules that break them, and write the list
    Recrawl(recrawl::Args),
    /// Print a crawl's list in the format of a blocker or a DNS filter
    Export(export::Args),
    /// Set a crawl's list beside others, on the requests of that crawl
    Compare(compare::Args),
    /// Make the visits that runs with --queue ask for
    Worker(trackhound::crawl::cluster::WorkerOptions),
    /// Label a crawl, and train, evaluate and inspect the detector's model
    #[command(subcommand)]
    Model(model::Command),
    /// Measure how well pages can be recognised from their encrypted traffic
    #[command(subcommand)]
    Traffic(traffic::Command),
    /// Measure a mix network's anonymity
    #[command(subcommand)]
    Mix(mix::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man {
        /// Instead, write a page for every command into this folder
        #[arg(long, value_name = "DIR")]
        out: Option<std::path::PathBuf>,
    },
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Generate(args) => generate::run(args),
            Self::Audit(args) => audit::run(args),
            Self::Crawl(args) => crawl::run(args),
            Self::Import(args) => import::run(args),
            Self::Classify(args) => classify::run(args),
            Self::Recrawl(args) => recrawl::run(args),
            Self::Export(args) => export::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Worker(options) => worker::run(options),
            Self::Completions { shell } => manual::completions(shell),
            Self::Man { out } => manual::man(out),
            Self::Model(command) => command.run(),
            Self::Traffic(command) => traffic::run(command),
            Self::Mix(command) => mix::run(command),
        }
    }
}

/// `--replay` takes every word up to the next option, so in `--replay a.har b.har sites.txt` its last
/// is the command's own argument.
fn parse() -> Result<Cli, clap::Error> {
    let mut words: Vec<_> = std::env::args_os().collect();
    Cli::try_parse_from(&words).or_else(|error| {
        let is_missing = error.kind() == clap::error::ErrorKind::MissingRequiredArgument;
        let Some(option) = words.iter().rposition(|word| is_missing && word == "--replay") else {
            return Err(error);
        };
        let is_value =
            |word: &&std::ffi::OsString| *word == "-" || !word.as_encoded_bytes().starts_with(b"-");
        let values = words[option + 1..].iter().take_while(is_value).count();
        if values < 2 {
            return Err(error);
        }
        let last = words.remove(option + values);
        words.extend(["--".into(), last]);
        Cli::try_parse_from(words)
    })
}

pub fn run() -> ExitCode {
    match parse().map_or_else(|error| logins::discreet(error).exit(), |cli| cli.command.run()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", trackhound::render::terminal_text(&logins::masked(&format!("{error:#}"))));
            if error.is::<audit::Found>() { audit::Found::STATUS.into() } else { ExitCode::FAILURE }
        }
    }
}

/// The reader of our output has had enough, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
}
