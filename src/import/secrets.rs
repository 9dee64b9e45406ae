//! Keeps a person's logins out of an imported visit.
//!
//! The detector needs to know only that a cookie looks like an identifier, and whether an address
//! carries it. So a value gives way to a stand-in of its shape, which nothing can be learnt from.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::visit::{CookieLine, Visit, fingerprint, host_of};

/// A shorter run of letters and digits is a word or a setting.
const SHORTEST_SECRET: usize = 8;
/// A run without digits is taken for a word up to this length.
const LONGEST_WORD: usize = 15;

/// Replaces the values of cookies and of `tokens`, wherever the visit has them.
pub fn conceal(visit: &mut Visit, tokens: &[&str]) {
    let values = visit.cookies.iter().map(|cookie| cookie.value.as_str()).chain(tokens.iter().copied());
    let secrets: BTreeSet<_> = values.flat_map(runs).filter(|run| is_secret(run)).collect();
    // An account's number may be in a cookie too, but what names a host is the same for everyone.
    let hosts: BTreeSet<_> = visit.requests.iter().filter_map(|request| host_of(&request.url)).collect();
    let public: FxHashSet<_> = hosts.iter().flat_map(|host| runs(host)).collect();
    let stand_ins: FxHashMap<_, _> = (secrets.into_iter().filter(|run| !public.contains(run)).enumerate())
        .map(|(number, run)| (run.to_owned(), stand_in(run, number)))
        .collect();

    let in_address = |url: &mut String| *url = replace_runs(url, |run| stand_ins.get(run).cloned());
    let in_value = |value: &str| {
        replace_runs(value, |run| match stand_ins.get(run) {
            None if is_time(run) => None,
            known => Some(known.cloned().unwrap_or_else(|| "x".repeat(run.len()))),
        })
    };
    let pages = [&mut visit.job.entry, &mut visit.first_url].into_iter().chain(&mut visit.final_url);
    pages.chain(&mut visit.further_pages).for_each(in_address);
    for request in &mut visit.requests {
        let urls = [&mut request.url].into_iter().chain(&mut request.redirected_from);
        urls.chain(&mut request.initiators).for_each(in_address);
        if let Some(response) = &mut request.response
            && let Some(lines) = response.headers.remove("set-cookie")
        {
            let concealed = lines
                .lines()
                .map(CookieLine::parse)
                .map(|cookie| format!("{}={};{}", cookie.name, in_value(cookie.value), cookie.attributes));
            response.headers.extend([("set-cookie", &*concealed.collect::<Vec<_>>().join("\n"))]);
        }
    }
    visit.cookies.iter_mut().for_each(|cookie| cookie.value = in_value(&cookie.value));
}

fn is_secret(run: &str) -> bool {
    let has_digit = run.bytes().any(|byte| byte.is_ascii_digit());
    run.len() >= SHORTEST_SECRET && (has_digit || run.len() > LONGEST_WORD) && !is_time(run)
}

/// Cookies note when they were set, in seconds or milliseconds since 1970.
fn is_time(run: &str) -> bool {
    matches!(run.len(), 10 | 13) && run.starts_with('1') && run.bytes().all(|byte| byte.is_ascii_digit())
}

/// Digits for digits and letters for letters, drawn from `number` alone.
fn stand_in(run: &str, number: usize) -> String {
    let noise = fingerprint(number.to_string()).into_bytes();
    let swap = |(byte, pair): (u8, &[u8])| {
        let drawn = pair[0].wrapping_mul(31).wrapping_add(pair[1]);
        char::from(match byte {
            b'0'..=b'9' => b'0' + drawn % 10,
            b'a'..=b'f' => b'a' + drawn % 6,
            b'g'..=b'z' => b'g' + drawn % 20,
            _ => b'A' + drawn % 26,
        })
    };
    run.bytes().zip(noise.windows(2).cycle()).map(swap).collect()
}

/// The runs of letters and digits, less the two that belong to a percent sign.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    spans(text).map(|span| &text[span])
}

fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    static RUN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("%(25)*[0-9A-Fa-f]{2}|[0-9A-Za-z]+").expect("a valid pattern"));
    RUN.find_iter(text).filter(|run| !run.as_str().starts_with('%')).map(|run| run.range())
}

/// A replacement is as long as its run.
fn replace_runs(text: &str, replacement: impl Fn(&str) -> Option<String>) -> String {
    let mut replaced = text.to_owned();
    for span in spans(text) {
        if let Some(replacement) = replacement(&text[span.clone()]) {
            replaced.replace_range(span, &replacement);
        }
    }
    replaced
}
