//! Adblock Plus syntax: each rule under a comment with its evidence.

use std::io::Write;

use anyhow::Result;

use super::header;
use crate::blocklist::{Evidence, List};
use crate::render::{counted, terminal_line};

pub fn write(list: &List, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "[Adblock Plus 2.0]")?;
    header(list, "!", out)?;
    for rule in &list.rules {
        let Evidence { category, sites, seen_on, example, reason } = &rule.evidence;
        let more = if *sites > seen_on.len() { ", ..." } else { "" };
        let age = if rule.last_seen < list.crawled { " in an earlier crawl" } else { "" };
        let seen = format!("on {}{age} ({}{more})", counted(*sites, "site"), seen_on.join(", "));
        // A line break in a comment would start a rule.
        writeln!(out, "\n! {}", terminal_line(&format!("{category}, {seen}, as {example} : {reason}")))?;
        writeln!(out, "{}", rule.rule)?;
    }
    Ok(())
}
