//! A file a command: parse, call the library, print.
//!
//! Results go to standard output through `writeln!`, so that a closed pipe is an error and no panic.

mod crawl;
mod import;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Visit the sites, and store what they do
    Crawl(crawl::Args),
    /// Read visits that tracker-radar-collector recorded, in place of crawling
    Import(import::Args),
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Crawl(args) => crawl::run(args),
            Self::Import(args) => import::run(args),
        }
    }
}

pub fn run() -> ExitCode {
    match Cli::try_parse().map_or_else(|error| error.exit(), |cli| cli.command.run()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", trackhound::render::terminal_text(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

/// The reader of our output has had enough, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
}
