//! An analysis as terminal text, JSON, CSV or a page.

use std::cmp::Ordering;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::tables::Detail::{Brief, Full};
use super::{Format, Listing, describe, write_json};
use crate::mix::{Analysis, Delivered, Link, LinkKind, Quality, Sent};
use crate::render::{
    Cell, Chart, Figure, HeatMap, Html, Page, Plot, Table, Tone, counted, thousands, write_csv,
};

const TERMINAL_LINKS: usize = 20;
const TERMINAL_MESSAGES: usize = 10;
/// Aligned text is held in memory, where CSV and JSON are not.
const TEXT_ROWS: usize = 100_000;
const PAGE_ROWS: usize = 10_000;
const HEAT_MAP_USERS: usize = 50;
const CURVE_POINTS: usize = 200;

/// With a `listing`, text and CSV are that table in full. Without, text is a summary and CSV the links.
pub fn write_analysis(
    out: &mut dyn Write,
    analysis: &Analysis,
    format: Format,
    kind: LinkKind,
    listing: Option<Listing>,
) -> io::Result<()> {
    match (format, listing) {
        (Format::Table, None) => out.write_all(summary(analysis, kind).as_bytes()),
        (Format::Table, Some(listing)) => {
            let rows: Vec<_> = Brief.rows(analysis, listing, kind).take(TEXT_ROWS + 1).collect();
            if rows.len() > TEXT_ROWS {
                let limit = thousands(TEXT_ROWS);
                return Err(io::Error::other(format!(
                    "the table has more than {limit} rows\nhint: give --format csv"
                )));
            }
            let table = Brief.table(listing, kind, rows.into_iter());
            write!(out, "{}\n\n{}", analysis.quality, table.text())
        }
        (Format::Csv, _) => {
            let listing = listing.unwrap_or(Listing::Links);
            write_csv(out, &Full.columns(listing, kind), Full.rows(analysis, listing, kind))
        }
        (Format::Json, _) => {
            let Analysis { quality, sent, delivered, .. } = analysis;
            write_json(
                out,
                &Document { version: 1, quality, link_kind: kind, links: (analysis, kind), sent, delivered },
            )
        }
        (Format::Html, _) => out.write_all(page(analysis, kind).render().as_bytes()),
    }
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    #[serde(flatten)]
    quality: &'a Quality,
    link_kind: LinkKind,
    #[serde(serialize_with = "stream_links")]
    links: (&'a Analysis, LinkKind),
    sent: &'a [Sent],
    delivered: &'a [Delivered],
}

fn stream_links<S: Serializer>((analysis, kind): &(&Analysis, LinkKind), out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(analysis.links(*kind))
}

impl std::fmt::Display for Quality {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let run = match self {
            Self::Exact { states, possible_states } => {
                let states = counted(*states as usize, "hidden state");
                return write!(out, "Exact: the rules allow {} of {states}.", thousands(possible_states));
            }
            Self::Sampled(run) => run,
        };
        write!(
            out,
            "The {} chains {}: R-hat is at most {:.3}, and {} samples are worth {} independent ones for the median message and {} for the worst. {:.0}% of {} steps were accepted.",
            run.chains,
            if run.converged { "agree" } else { "DO NOT AGREE, so these figures are not to be trusted" },
            run.r_hat,
            thousands(run.samples),
            thousands(run.median_effective_samples),
            thousands(run.least_effective_samples),
            run.acceptance * 100.0,
            thousands(run.steps),
        )
    }
}

fn overview(analysis: &Analysis) -> String {
    let network = &analysis.network;
    format!(
        "{} from {} through {}; {} delivered to {}. Rules: {}.",
        counted(analysis.sent.len(), "message"),
        counted(network.senders.list.len(), "sender"),
        counted(network.rounds.len(), "round"),
        thousands(analysis.delivered.len()),
        counted(network.receivers.list.len(), "receiver"),
        describe(&analysis.rules),
    )
}

/// The mean entropy of a delivered message's sender, and the blind one.
fn mean_entropies(delivered: &[Delivered]) -> Option<(f64, f64)> {
    let mean = |bits: fn(&Delivered) -> f64| delivered.iter().map(bits).sum::<f64>() / delivered.len() as f64;
    (!delivered.is_empty()).then(|| (mean(|one| one.anonymity.entropy), mean(|one| one.blind.entropy)))
}

/// Says what the number of samples does to entropies, where that can be seen.
fn entropy_caveat(quality: &Quality) -> String {
    let Quality::Sampled(run) = quality else { return String::new() };
    let (samples, most) = (thousands(run.samples), (run.samples as f64).log2());
    format!(" Entropy from {samples} samples is a little low, and cannot pass {most:.1} bits.")
}

/// The first `count` items in an order, holding no more than twice as many; and how many there were.
fn first<T>(
    items: impl Iterator<Item = T>,
    count: usize,
    order: impl Fn(&T, &T) -> Ordering,
) -> (Vec<T>, usize) {
    let (mut kept, mut total) = (Vec::new(), 0);
    let cut = |kept: &mut Vec<T>| {
        kept.sort_by(&order);
        kept.truncate(count);
    };
    for item in items {
        total += 1;
        kept.push(item);
        if kept.len() == 2 * count {
            cut(&mut kept);
        }
    }
    cut(&mut kept);
    (kept, total)
}

/// The rows of a table that tell an observer most, and a title that says how many are left out.
fn most_revealing(analysis: &Analysis, listing: Listing, kind: LinkKind, count: usize) -> (String, Table) {
    let (title, rows, total): (_, Vec<Vec<Cell>>, _) = match listing {
        Listing::Links => {
            let strength = |link: &Link| (link.probability, link.expected_messages);
            let delivered = analysis.links(kind).filter(|link| link.receiver.is_some());
            let (links, total) = first(delivered, count, |a, b| {
                strength(b).partial_cmp(&strength(a)).unwrap_or(Ordering::Equal)
            });
            ("Likeliest links", links.iter().map(|link| Brief.link(link, kind)).collect(), total)
        }
        Listing::Sent => {
            let (sent, total) =
                first(analysis.sent.iter(), count, |a, b| b.probability.total_cmp(&a.probability));
            (
                "Sent messages, the most exposed first",
                sent.iter().map(|sent| Brief.sent(sent)).collect(),
                total,
            )
        }
        Listing::Delivered => {
            let (ends, total) = first(analysis.delivered.iter(), count, |a, b| {
                a.anonymity.entropy.total_cmp(&b.anonymity.entropy)
            });
            (
                "Delivered messages, the least anonymous first",
                ends.iter().map(|end| Brief.delivered(end)).collect(),
                total,
            )
        }
    };
    let part = if rows.len() < total {
        format!(" ({} of {})", thousands(rows.len()), thousands(total))
    } else {
        String::new()
    };
    (format!("{title}{part}"), Brief.table(listing, kind, rows.into_iter()))
}

fn summary(analysis: &Analysis, kind: LinkKind) -> String {
    let mut text = format!("{}\n{}\n", overview(analysis), analysis.quality);
    let Some((informed, blind)) = mean_entropies(&analysis.delivered) else {
        return text + "No message was delivered, so there is no link to find.\n";
    };
    let caveat = entropy_caveat(&analysis.quality);
    text += &format!(
        "A delivered message's sender has {informed:.2} bits of entropy on average, and {blind:.2} for an observer blind to the rules.{caveat}\n"
    );
    for (listing, count) in [(Listing::Links, TERMINAL_LINKS), (Listing::Delivered, TERMINAL_MESSAGES)] {
        let (title, table) = most_revealing(analysis, listing, kind, count);
        text += &format!("\n{title}\n{}", table.text());
    }
    text + "\nFor a whole table, give --table links, sent or delivered.\n"
}

fn page(analysis: &Analysis, kind: LinkKind) -> Page {
    let is_doubtful = matches!(&analysis.quality, Quality::Sampled(run) if !run.converged);
    let mut page = Page::new("Anonymity of a mix network")
        .subtitle(overview(analysis))
        .lead(Html::callout(analysis.quality.to_string(), if is_doubtful { Tone::Bad } else { Tone::Good }));
    if let Some((informed, blind)) = mean_entropies(&analysis.delivered) {
        let worst =
            analysis.delivered.iter().map(|one| one.anonymity.effective_set).fold(f64::INFINITY, f64::min);
        let exposed = analysis.delivered.iter().filter(|one| one.probability >= 0.9).count();
        let figures = Html::figures([
            Figure::new(format!("{informed:.2} bits"), "mean entropy of a delivered message's sender"),
            Figure::new(format!("{blind:.2} bits"), "for an observer blind to the rules"),
            Figure::new(format!("{worst:.1}"), "effective senders of the least anonymous message"),
            Figure::new(thousands(exposed), "delivered messages have a sender who is 90% certain")
                .tone(if exposed > 0 { Tone::Warning } else { Tone::Plain }),
        ]);
        let plots = Html::columns([heat_map(analysis).html(), entropy_curves(analysis).html()]);
        page = page.lead(figures).section("Who wrote to whom", plots);
    }
    let caveat = entropy_caveat(&analysis.quality);
    let measures = format!(
        "Entropy is in bits, the effective set is two to its power, and the set counts the users with any chance.{caveat}"
    );
    let intervals =
        "Low and high bound the 95% interval. Blind is what an observer who ignores the rules would believe.";
    for (name, listing, note) in [
        ("Links", Listing::Links, intervals),
        ("Senders' anonymity", Listing::Delivered, &measures),
        ("Receivers' anonymity", Listing::Sent, &measures),
    ] {
        let (title, table) = most_revealing(analysis, listing, kind, PAGE_ROWS);
        page = page.section(name, Html::note(format!("{title}. {note}")) + table.html());
    }
    page
}

fn heat_map(analysis: &Analysis) -> HeatMap {
    let senders = busiest(analysis.sent.iter().map(|sent| &*sent.sender));
    let receivers = busiest(analysis.delivered.iter().map(|delivered| &*delivered.receiver));
    let shown = |link: &Link| {
        senders.contains(&link.sender) && link.receiver.is_some_and(|name| receivers.contains(&name))
    };
    let links: FxHashMap<_, _> = analysis
        .links(LinkKind::Users)
        .filter(shown)
        .map(|link| ((link.sender, link.receiver), link))
        .collect();
    // Where most pairs have surely been in touch, only how often tells them apart.
    let is_crowded = 2 * links.values().filter(|link| link.probability > 0.8).count() > links.len()
        && analysis.sent.len() > links.len();
    let value = |row: usize, column: usize| {
        let link = links.get(&(senders[row], Some(receivers[column])));
        link.map_or(0.0, |link| link.expected_messages.filter(|_| is_crowded).unwrap_or(link.probability))
    };
    let is_cut =
        analysis.network.senders.list.len().max(analysis.network.receivers.list.len()) > HEAT_MAP_USERS;
    let title = format!(
        "{}{}",
        if is_crowded { "Expected number of messages" } else { "Probability of at least one message" },
        if is_cut { format!(", among the {HEAT_MAP_USERS} busiest") } else { String::new() }
    );
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    HeatMap::new(&title, ("Sender", owned(&senders)), ("Receiver", owned(&receivers)), value)
}

/// The names that occur most, with S2 before S10.
fn busiest<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut counts = FxHashMap::<&str, usize>::default();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    let (counts, _) = first(counts.into_iter(), HEAT_MAP_USERS, |a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
    let mut names: Vec<_> = counts.into_iter().map(|(name, _)| name).collect();
    names.sort_by_key(|name| (name.trim_end_matches(|c: char| c.is_ascii_digit()), name.len(), *name));
    names
}

fn entropy_curves(analysis: &Analysis) -> Chart {
    let curve = |bits: fn(&Delivered) -> f64| {
        let mut sorted: Vec<_> = analysis.delivered.iter().map(bits).collect();
        sorted.sort_by(f64::total_cmp);
        let at =
            move |share: f64| (share, sorted[((share * sorted.len() as f64) as usize).min(sorted.len() - 1)]);
        (0..=CURVE_POINTS).map(move |step| at(step as f64 / CURVE_POINTS as f64))
    };
    Chart::new(
        "Anonymity of the delivered messages",
        "Share of delivered messages, the least anonymous first",
        "Entropy of the sender, in bits",
    )
    .line("Knowing the rules", curve(|one| one.anonymity.entropy))
    .line("Blind to them", curve(|one| one.blind.entropy))
    .spanning([(0.0, 0.0)])
}
