//! `trackhound audit`

use std::io::Write;

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use trackhound::audit::{Audit, FindingKind, Outcome, Subject};
use trackhound::crawl::site_list;
use trackhound::pipeline::{self, AuditOptions};
use trackhound::report;

const CHANGES: [(&str, Subject); 3] = [
    ("new-tracker", Subject::Tracker),
    ("new-third-party", Subject::ThirdParty),
    ("new-finding", Subject::Finding),
];

#[derive(clap::Args)]
#[group(id = "audit-args")]
pub struct Args {
    /// The page, or a bare domain
    #[arg(value_name = "URL", value_parser = |text: &str| site_list::entry(text).map_err(|why| format!("it {why}")))]
    entry: String,
    /// How to print the audit
    #[arg(long, short, value_enum, default_value_t, ignore_case = true, value_name = "NAME")]
    format: Format,
    /// Exit with status 3 if any of these is found; the `new-` ones need --baseline
    #[arg(long, value_name = "WHAT", value_delimiter = ',', ignore_case = true, value_parser = conditions(),
        requires_ifs = CHANGES.map(|(name, _)| (name, "baseline")))]
    fail_on: Vec<String>,
    #[command(flatten)]
    options: AuditOptions,
    #[command(flatten)]
    browser: trackhound::browser::Options,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Csv,
    Html,
}

fn conditions() -> impl TypedValueParser<Value = String> {
    // The parser takes names that last as long as the program.
    let kinds = FindingKind::ALL.iter().map(|kind| &*kind.to_string().leak());
    let names = ["tracker"].into_iter().chain(CHANGES.map(|(name, _)| name)).chain(kinds);
    PossibleValuesParser::new(names).map(|name| name.to_lowercase())
}

/// The conditions of `--fail-on` that were met.
#[derive(Debug)]
pub struct Found(String);

impl Found {
    pub const STATUS: u8 = 3;
}

impl std::fmt::Display for Found {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the audit found what --fail-on names: {}", self.0)
    }
}

impl std::error::Error for Found {}

fn is_met(condition: &str, audit: &Audit) -> bool {
    match CHANGES.iter().find(|(name, _)| *name == condition) {
        Some((_, subject)) => {
            audit.changes.iter().flatten().any(|change| change.added && change.subject == *subject)
        }
        None if condition == "tracker" => {
            matches!(audit.verdict, Outcome::Tracks | Outcome::TracksAfterRejection)
        }
        None => audit.findings.iter().any(|finding| finding.kind.to_string() == condition),
    }
}

/// Why `condition` must not pass though it was not met. A page may simply have no field to type into, and
/// a site without trackers needs no dialog.
fn why_unchecked(condition: &str, audit: &Audit, options: &AuditOptions) -> Option<String> {
    use FindingKind::*;
    let kind = *FindingKind::ALL.iter().find(|kind| kind.to_string() == condition)?;
    let matters = match kind {
        KeyLogging | FormLeak => options.no_typing,
        TrackingAfterRejection | TrackingBeforeConsent => audit.trackers().next().is_some(),
        _ => true,
    };
    audit.why_unchecked(kind).filter(|_| matters).map(|why| format!("{kind} could not be checked: {why}"))
}

pub fn run(Args { entry, format, fail_on, options, browser }: Args) -> Result<()> {
    let options = AuditOptions { pictures: format == Format::Html, ..options };
    let audit = pipeline::audit(&entry, &options, browser, || {
        eprintln!(
            "Log in or pass the challenge, leave any consent dialog unanswered, and then press Enter here."
        );
        _ = std::io::stdin().read_line(&mut String::new());
    })?;
    let output = match format {
        Format::Text => report::audit::text(&audit),
        Format::Json => serde_json::to_string_pretty(&audit)? + "\n",
        Format::Csv => report::audit::csv(&audit),
        Format::Html => report::audit::html(&audit),
    };
    // A closed pipe must not turn a failed check into a pass.
    let written = std::io::stdout().write_all(output.as_bytes());
    let met: Vec<_> = fail_on.iter().filter(|condition| is_met(condition, &audit)).cloned().collect();
    if !met.is_empty() {
        bail!(Found(met.join(", ")));
    }
    if audit.verdict == Outcome::Inconclusive || !(fail_on.is_empty() || audit.gaps.is_empty()) {
        let incomplete = format!("the audit is incomplete. {}", audit.gaps.join(" "));
        if !fail_on.is_empty() || audit.has_failed_to_look() {
            bail!(incomplete);
        }
        eprintln!("warning: {incomplete}");
    }
    if let Some(why) = fail_on.iter().find_map(|condition| why_unchecked(condition, &audit, &options)) {
        bail!(why);
    }
    Ok(written?)
}
