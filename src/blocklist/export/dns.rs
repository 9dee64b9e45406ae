//! The formats of DNS filters, which know hosts and nothing else.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;

use super::{Format, header};
use crate::blocklist::List;
use crate::visit::parents;

pub fn write(list: &List, format: Format, out: &mut dyn Write) -> Result<()> {
    match format {
        // Some readers of plain lists know no comments.
        Format::Domains => {}
        Format::Rpz => {
            header(list, ";", out)?;
            let serial = list.crawled.clamp(1, u32::MAX.into());
            writeln!(out, "$TTL 300\n@ SOA localhost. root.localhost. {serial} 86400 3600 2592000 300")?;
            writeln!(out, "@ NS localhost.")?;
        }
        _ => header(list, "#", out)?,
    }
    if format == Format::Unbound {
        writeln!(out, "server:")?;
    }
    let hosts = || list.rules.iter().flat_map(|rule| &rule.dns_hosts).map(String::as_str);
    let all: BTreeSet<_> = hosts().collect();
    let mut written = BTreeSet::new();
    for host in hosts().filter(|host| written.insert(*host)) {
        match format {
            Format::Hosts => writeln!(out, "0.0.0.0 {host}")?,
            Format::Domains => writeln!(out, "{host}")?,
            // The rest refuse a name's subdomains with it.
            _ if parents(host).skip(1).any(|parent| all.contains(parent)) => {}
            Format::Dnsmasq => writeln!(out, "local=/{host}/")?,
            Format::Unbound => writeln!(out, "local-zone: \"{host}.\" always_nxdomain")?,
            _ => writeln!(out, "{host} CNAME .\n*.{host} CNAME .")?,
        }
    }
    Ok(())
}
