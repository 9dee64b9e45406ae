//! Serves a folder as a web on loopback, through the proxy that the tests use.

#![allow(dead_code, reason = "the tests use the rest of the included files")]

#[path = "../tests/support/answers.rs"]
mod answers;
#[path = "../tests/support/folder.rs"]
mod folder;
#[path = "../tests/support/proxy.rs"]
mod proxy;
#[path = "../tests/support/web.rs"]
mod web;

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;

/// Serves DIR/<host>/<path> through a proxy on loopback, and prints the proxy's address
#[derive(Parser)]
struct Options {
    /// The folder to serve
    dir: PathBuf,
    /// Hold back every response for this long
    #[arg(long, default_value_t = 0)]
    latency_ms: u64,
    /// Run this command, with {proxy} replaced by the address, and then stop with its status
    #[arg(last = true)]
    command: Vec<String>,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let latency = Duration::from_millis(options.latency_ms);
    let web = web::Web::serve_with_latency(folder::folder(&options.dir)?, latency);
    let Some((program, args)) = options.command.split_first() else {
        println!("{}", web.proxy());
        loop {
            std::thread::park();
        }
    };
    eprintln!("Serving {} through {}", options.dir.display(), web.proxy());
    let args = args.iter().map(|arg| arg.replace("{proxy}", &web.proxy()));
    let status =
        Command::new(program).args(args).status().with_context(|| format!("cannot run {program}"))?;
    eprintln!("Served {} requests", web.seen().len());
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
