//! `trackhound generate`

use anyhow::Result;
use trackhound::Options;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    places: super::crawl::Places,
    #[command(flatten)]
    options: Options,
}

pub fn run(Args { places, options }: Args) -> Result<()> {
    super::classify::print(&trackhound::generate(&places.entries()?, &places.out, &options)?, &places.out)
}
