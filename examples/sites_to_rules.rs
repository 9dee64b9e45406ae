//! From sites to rules with the library: prints each rule with its evidence.
//!
//! ```sh
//! cargo run --example sites_to_rules -- DIR example.com example.org example.net
//! ```
//!
//! With `TEST_PROXY` set, it browses through that proxy and accepts any certificate, as the sample
//! web needs.

use anyhow::{Context, Error, Result};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (dir, sites) = arguments.split_first().context("usage: sites_to_rules DIR SITE...")?;

    let mut options = trackhound::Options::default();
    options.list.title = Some("My trackers".into());
    if let Ok(proxy) = std::env::var("TEST_PROXY") {
        options.crawler.browser.proxy = Some(proxy.parse().map_err(Error::msg)?);
        options.crawler.browser.insecure = true;
    }

    let published = trackhound::generate(sites, dir, &options)?;
    for warning in &published.warnings {
        eprintln!("warning: {warning}");
    }
    for trackhound::Rule { rule, evidence, .. } in &published.list.rules {
        println!("! {}, on {} sites\n{rule}", evidence.category, evidence.sites);
    }
    Ok(())
}
