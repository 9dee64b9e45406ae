//! Writes a list in the syntax of each kind of blocker.

mod abp;
mod browsers;
mod dns;

use std::io::Write;

use anyhow::Result;

use super::{Evidence, List};
use crate::render::{self, Cell, terminal_line};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Adblock Plus, uBlock Origin, AdGuard, Brave and Ghostery
    #[default]
    #[value(aliases = ["adblock", "ublock", "adguard"])]
    Abp,
    /// A hosts file
    Hosts,
    /// A host name a line, for Pi-hole and NextDNS
    Domains,
    /// A dnsmasq configuration file
    Dnsmasq,
    /// An Unbound configuration file
    Unbound,
    /// A response policy zone, for BIND, Unbound and PowerDNS
    Rpz,
    /// A static ruleset for Chrome's declarativeNetRequest
    #[value(aliases = ["chrome", "declarativeNetRequest"])]
    Dnr,
    /// A Safari content blocker
    Safari,
    /// The rules with all their evidence
    Json,
    /// A row a rule
    Csv,
}

impl Format {
    /// The most rules that the target is sure to load.
    fn limit(self) -> usize {
        match self {
            Self::Dnr => 30_000,
            Self::Safari => 150_000,
            _ => usize::MAX,
        }
    }

    fn is_dns(self) -> bool {
        matches!(self, Self::Hosts | Self::Domains | Self::Dnsmasq | Self::Unbound | Self::Rpz)
    }
}

/// The rules that an export does not hold.
#[derive(Debug, Default, PartialEq)]
pub struct LeftOut {
    /// A DNS filter refuses whole hosts, and these rules' hosts do more than track.
    pub unfit_for_dns: usize,
    /// The least useful rules, past the limit.
    pub over_limit: usize,
}

/// Writes at most `limit` rules, and no more than the format's target loads.
pub fn export(list: &List, format: Format, limit: Option<usize>, out: &mut dyn Write) -> Result<LeftOut> {
    let mut list = list.clone();
    let all = list.rules.len();
    list.rules.retain(|rule| !format.is_dns() || !rule.dns_hosts.is_empty());
    let fit = list.rules.len();
    list.rules.truncate(format.limit().min(limit.unwrap_or(usize::MAX)));
    match format {
        Format::Abp => abp::write(&list, out)?,
        Format::Dnr => render::write_json(out, &browsers::declarative_net_request(&list))?,
        Format::Safari => render::write_json(out, &browsers::content_blocker(&list))?,
        Format::Json => render::write_json(out, &list)?,
        Format::Csv => write_csv(&list, out)?,
        _ => dns::write(&list, format, out)?,
    }
    Ok(LeftOut { unfit_for_dns: all - fit, over_limit: fit - list.rules.len() })
}

fn write_csv(list: &List, out: &mut dyn Write) -> Result<()> {
    let rows = list.rules.iter().map(|rule| {
        let more = [rule.checked_on.into(), rule.dns_hosts.join(" ").into()];
        [Cell::from(&rule.rule)].into_iter().chain(rule.evidence.cells()).chain(more).collect::<Vec<_>>()
    });
    let columns = [&["rule"], &Evidence::COLUMNS[..], &["checked_on", "dns_hosts"]].concat();
    Ok(render::write_csv(out, &columns, rows)?)
}

/// The lines that every text format opens with, after its comment mark.
fn header(list: &List, mark: &str, out: &mut dyn Write) -> Result<()> {
    let time = list.crawl_time();
    let checked = match list.revisited {
        0 => "not checked for breakage".to_owned(),
        sites => format!("checked for breakage on {sites}"),
    };
    for line in [
        format!("Title: {}", list.title),
        format!("Description: Trackers found by what they do on {} sites; {checked}", list.sites),
        format!("Version: {}", time.strftime("%Y%m%d%H%M")),
        format!("Last modified: {}", time.strftime("%d %b %Y %H:%M UTC")),
        "Expires: 7 days".to_owned(),
        format!("License: {}", list.license),
    ] {
        writeln!(out, "{mark} {}", terminal_line(&line))?;
    }
    Ok(())
}
