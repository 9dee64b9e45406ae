//! The few lines that a run ends with.

use std::path::Path;

use jiff::Timestamp;

use super::Sites;
use crate::blocklist::{Changes, List};
use crate::parties::{Parties, Party};
use crate::render::{counted, terminal_line, thousands};

/// Added or dropped rules that are printed; `changes.csv` has them all.
const CHANGES_SHOWN: usize = 10;

/// What a reader must know before trusting an empty or unchecked list.
pub fn warnings(list: &List, parties: &Parties) -> Vec<String> {
    let (sites, above) = (counted(list.sites, "site"), parties.threshold());
    let mut warnings = Vec::new();
    if !parties.domains().any(|domain| domain.party == Party::Third) {
        let cause = if parties.is_too_small() {
            "is too small for any domain to be"
        } else {
            "found no domain that is"
        };
        warnings.push(format!(
            "This crawl of {sites} {cause} a third party, which takes more than {above} sites using it. \
             Crawl more sites or lower --in-degree; for one site's trackers, use `trackhound audit URL`."
        ));
    }
    if list.revisited == 0 && !list.rules.is_empty() {
        warnings
            .push("The list has not been checked for breakage; `trackhound recrawl` does that.".to_owned());
    }
    warnings
}

/// `2026-03-31 (12 days ago)`
pub fn age(crawled: i64, now: Timestamp) -> String {
    let ago = match (now.as_second() - crawled).max(0) as usize / 60 {
        _ if crawled == 0 => return "an unknown date".to_owned(),
        minutes @ ..120 => counted(minutes, "minute"),
        minutes @ ..2880 => counted(minutes / 60, "hour"),
        minutes => counted(minutes / 1440, "day"),
    };
    format!("{} ({ago} ago)", Timestamp::from_second(crawled).unwrap_or_default().strftime("%F"))
}

pub fn summary(list: &List, sites: &Sites, changes: Option<&Changes>, dir: &Path, now: Timestamp) -> String {
    let failures: Vec<_> = sites.failed().iter().map(|(status, count)| format!("{count} {status}")).collect();
    let failed =
        if failures.is_empty() { String::new() } else { format!("; failed: {}", failures.join(", ")) };
    let mut lines = vec![format!(
        "Sites:     {} loaded, crawled on {}{failed}",
        thousands(list.sites),
        age(list.crawled, now)
    )];
    let rules = counted(list.rules.len(), "rule");
    lines.push(match list.tracking {
        0 if list.sites <= list.in_degree => format!(
            "List:      {rules}; the crawl is too small to tell third parties. For one site, use `trackhound audit URL`"
        ),
        0 => format!("List:      {rules}; no tracking by a third party was seen"),
        seen => {
            let seen = counted(seen, "tracking request");
            format!("List:      {rules}, stopping {:.1}% of the {seen} seen", list.percent_stopped())
        }
    });
    if list.revisited > 0 {
        let broke = list.held.iter().filter(|held| held.pictures.is_some()).count();
        let sites = counted(list.revisited, "site");
        lines.push(format!("Checked:   on {sites}; {} would have broken a page", counted(broke, "rule")));
    }
    if !list.held.is_empty() {
        lines.push(format!(
            "Held back: {}, in {}",
            counted(list.held.len(), "rule"),
            dir.join("review.csv").display()
        ));
    }
    if let Some(Changes { added, dropped, unseen }) = changes {
        let [new, gone, kept] = [added, dropped, unseen].map(Vec::len);
        lines.push(format!(
            "Changes:   {new} added, {gone} dropped, {kept} kept though unseen, in {}",
            dir.join("changes.csv").display()
        ));
        for (mark, rules) in [('+', added), ('-', dropped)] {
            lines.extend(rules.iter().take(CHANGES_SHOWN).map(|rule| format!("           {mark} {rule}")));
        }
    }
    lines.push(format!(
        "Wrote:     {} and {}",
        dir.join("blocklist.txt").display(),
        dir.join("report.html").display()
    ));
    lines.iter().map(|line| terminal_line(line).into_owned() + "\n").collect()
}
