//! `trackhound worker`

use std::io::Write;

use anyhow::Result;
use trackhound::crawl::cluster::{WorkerOptions, work};
use trackhound::render::counted;

pub fn run(options: WorkerOptions) -> Result<()> {
    let made = counted(work(options)?, "visit");
    Ok(writeln!(std::io::stdout(), "Made {made}.")?)
}
