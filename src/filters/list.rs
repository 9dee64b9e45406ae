//! Somebody else's list, in whichever format it comes.

use std::path::{Path, PathBuf};

use adblock::filters::network::NetworkFilter;
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::catalogue::Catalogue;
use super::tds::Tds;
use super::{Matcher, conditions};
use crate::sheet::{self, Sheet};
use crate::visit::{Request, domain_of_host, host_of, parents};

const LIMIT_MB: u64 = 200;

/// What a list says that a request is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listing {
    Tracker,
    /// Only lists with categories say so.
    Advert,
}

pub struct FilterList {
    /// The file's name.
    pub name: String,
    pub format: &'static str,
    rules: Rules,
}

enum Rules {
    Adblock(Matcher),
    /// Exactly these hosts.
    Hosts(FxHashSet<String>),
    /// These hosts and those under them.
    Domains(FxHashSet<String>),
    Catalogue(Catalogue),
    Tds(Tds),
}

impl FilterList {
    /// Tells the format from the contents. Of a list with categories, `categories` are those that
    /// count; with none, its advertising and analytics do.
    pub fn read_all(paths: &[PathBuf], categories: &[String]) -> Result<Vec<Self>> {
        paths.par_iter().map(|path| Self::read(path, categories)).collect::<Vec<_>>().into_iter().collect()
    }

    fn read(path: &Path, categories: &[String]) -> Result<Self> {
        let read = || parse(&sheet::decode(&sheet::read_bytes(path, LIMIT_MB)?)?, categories);
        let (format, rules) = read().with_context(|| format!("cannot read the list {path:?}"))?;
        Ok(Self { name: path.file_name().unwrap_or_default().to_string_lossy().into(), format, rules })
    }

    /// The list at `path` as Adblock Plus rules, for a browser to block by.
    pub fn read_rules(path: &Path) -> Result<Vec<String>> {
        let read = || {
            let text = sheet::decode(&sheet::read_bytes(path, LIMIT_MB)?)?;
            let mut rules: Vec<_> = match parse(&text, &[])? {
                (_, Rules::Adblock(_)) => {
                    return Ok(conditions::active_lines(&text).into_iter().map(Into::into).collect());
                }
                (_, Rules::Hosts(hosts)) => hosts.iter().map(|host| format!("://{host}^")).collect(),
                (_, Rules::Domains(domains)) => domains.iter().map(|domain| format!("||{domain}^")).collect(),
                (format, _) => bail!("it is a {format} list; use Adblock Plus rules, hosts or domains"),
            };
            rules.sort_unstable();
            Ok(rules)
        };
        read().with_context(|| format!("cannot read the list {path:?}"))
    }

    /// What the list says of a request to `host`, made on `page` of `site`.
    pub fn listing(&self, request: &Request, host: &str, page: &str, site: &str) -> Option<Listing> {
        let listed = match &self.rules {
            Rules::Adblock(matcher) => matcher.blocks(&request.url, page, request.kind, &request.method),
            Rules::Hosts(hosts) => hosts.contains(host),
            Rules::Domains(domains) => parents(host).any(|parent| domains.contains(parent)),
            // The blockers that use these lists leave a site's own domain alone.
            _ if domain_of_host(host) == site => false,
            Rules::Catalogue(catalogue) => return catalogue.listing(request, host, page),
            Rules::Tds(tds) => tds.blocks(request, host, page),
        };
        listed.then_some(Listing::Tracker)
    }
}

fn parse(text: &str, categories: &[String]) -> Result<(&'static str, Rules)> {
    let start = text.trim_start();
    ensure!(!start.starts_with('<'), "it is a web page; download the raw list");
    let first_cell = start.split_once([',', ';', '\t']).map(|(cell, _)| cell.trim_matches('"'));
    ensure!(
        !first_cell.is_some_and(|cell| cell.eq_ignore_ascii_case("rule")),
        "it is a table of rules; use the list itself, from `trackhound export --format abp`"
    );
    if start.starts_with('{')
        || start.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'))
    {
        let json: Value = serde_json::from_str(text).context("it is damaged JSON")?;
        return Ok(if json["patterns"].is_object() {
            ("Ghostery trackerdb", Rules::Catalogue(Catalogue::trackerdb(json, categories)?))
        } else if json["trackers"].is_object() {
            ("DuckDuckGo tds", Rules::Tds(Tds::new(json)?))
        } else if json["categories"].is_object() {
            ("Disconnect", Rules::Catalogue(Catalogue::disconnect(&json, categories)?))
        } else {
            bail!("it is JSON, but not Ghostery's trackerdb, Disconnect's services or DuckDuckGo's tds")
        });
    }
    if text.contains("! trackerdb_id:") {
        return Ok(("Ghostery trackerdb", Rules::Catalogue(Catalogue::trackerdb_text(text, categories)?)));
    }
    let is_rule = |line: &str| line.starts_with(['|', '/']) || line.starts_with("@@");
    let is_comment = |line: &&str| line.starts_with(['#', '!']);
    let mut lines = text.lines().map(str::trim).filter(|line| !is_comment(line));
    if start.to_lowercase().starts_with("[adblock") || lines.any(|line| is_rule(line) || line.contains("^$"))
    {
        let rules = conditions::active_lines(text);
        let is_valid = |rule: &&str| NetworkFilter::parse(rule, false, Default::default()).is_ok();
        ensure!(start.starts_with('[') || rules.iter().any(is_valid), "it holds no rule");
        return Ok(("Adblock Plus", Rules::Adblock(Matcher::new(rules))));
    }
    host_list(text)
}

fn host_list(text: &str) -> Result<(&'static str, Rules)> {
    let (mut hosts, mut has_addresses) = (FxHashSet::default(), false);
    let without_comments: String = (text.lines().filter(|line| !line.trim_start().starts_with('!')))
        .flat_map(|line| [line.split('#').next().unwrap_or(line), "\n"])
        .collect();
    for row in Sheet::from_bytes(without_comments.as_bytes())?.rows() {
        let words: Vec<_> = row.cells.iter().flat_map(|cell| cell.split_whitespace()).collect();
        let is_address = |word: &&str| word.parse::<std::net::IpAddr>().is_ok();
        let is_hosts_line = words.len() > 1 && words.first().is_some_and(is_address);
        has_addresses |= is_hosts_line;
        let names = words.iter().skip(usize::from(is_hosts_line)).filter_map(|word| {
            let name = word.split_once("://").map_or(*word, |(_, rest)| rest).trim_start_matches(['*', '.']);
            let host = host_of(&format!("http://{name}")).filter(|_| name.contains('.'))?;
            (host.contains('.') && host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b)))
                .then_some(host)
        });
        hosts.extend(names);
    }
    ensure!(!hosts.is_empty(), "it holds no rule and no host name");
    Ok(if has_addresses { ("hosts", Rules::Hosts(hosts)) } else { ("domains", Rules::Domains(hosts)) })
}
