//! OpenWPM's `javascript` table as calls, under the names that our own crawler gives the APIs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::tables::{Row, Tables};
use crate::import::requests::address;
use crate::visit::Calls;

const MOST_VALUES: usize = 50;
const LONGEST_VALUE: usize = 1000;

/// OpenWPM names a member by the object it was reached through, and we by the interface that has it.
const SPELLINGS: [(&str, &str); 10] = [
    ("window.navigator.", "Navigator."),
    ("window.document.", "Document."),
    ("window.screen.", "Screen."),
    ("window.performance.", "Performance."),
    ("window.history.", "History."),
    ("window.Storage.", "Storage."),
    ("window.", "Window."),
    ("AudioContext.create", "BaseAudioContext.create"),
    ("OfflineAudioContext.create", "BaseAudioContext.create"),
    ("OscillatorNode.start", "AudioScheduledSourceNode.start"),
];

pub fn of(tables: &Tables, visit: i64) -> Result<Vec<Calls>> {
    let mut scripts = BTreeMap::<String, BTreeMap<String, BTreeSet<String>>>::new();
    tables.each("javascript", visit, |row| {
        let api = api_name(&row.text("symbol"), row.text("operation").starts_with("set"));
        let value = kept_value(&api, &row).filter(|value| value.len() <= LONGEST_VALUE);
        let values = scripts.entry(row.text("script_url")).or_default().entry(api).or_default();
        values.extend(value.filter(|_| values.len() < MOST_VALUES));
    })?;
    let calls = scripts.into_iter().filter_map(|(script, apis)| {
        let apis = apis.into_iter().map(|(api, values)| (api, Vec::from_iter(values)));
        Some(Calls { stack: vec![address(&script)?], apis: apis.collect() })
    });
    Ok(calls.collect())
}

fn api_name(symbol: &str, is_write: bool) -> String {
    let respelt =
        SPELLINGS.iter().find_map(|(theirs, ours)| Some(format!("{ours}{}", symbol.strip_prefix(theirs)?)));
    // `navigator.plugins[0].name` is a read of `plugins`.
    let parts: Vec<_> = respelt.as_deref().unwrap_or(symbol).split(['.', '[']).take(2).collect();
    parts.join(".") + if is_write { "=" } else { "" }
}

/// The values that show an identifier being stored, or a fingerprint being drawn.
fn kept_value(api: &str, row: &Row) -> Option<String> {
    let argument = |at: usize| {
        // A list, or in early versions an object with numbers for keys.
        let arguments: Value = serde_json::from_str(&row.text("arguments")).ok()?;
        Some(arguments.get(at).or(arguments.get(at.to_string()))?.as_str()?.to_owned())
    };
    match api {
        "Document.cookie=" | "CanvasRenderingContext2D.font=" => Some(row.text("value")),
        "CanvasRenderingContext2D.fillText" | "CanvasRenderingContext2D.strokeText" => argument(0),
        "Storage.setItem" => Some(format!("{}={}", argument(0)?, argument(1)?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::api_name;

    #[test]
    fn symbols_get_the_names_that_our_crawler_uses() {
        for (theirs, is_write, ours) in [
            ("window.navigator.userAgent", false, "Navigator.userAgent"),
            ("window.navigator.plugins[Shockwave Flash].name", false, "Navigator.plugins"),
            ("window.document.cookie", true, "Document.cookie="),
            ("window.localStorage", false, "Window.localStorage"),
            ("window.Storage.getItem", false, "Storage.getItem"),
            ("OfflineAudioContext.createOscillator", false, "BaseAudioContext.createOscillator"),
            ("HTMLCanvasElement.toDataURL", false, "HTMLCanvasElement.toDataURL"),
        ] {
            assert_eq!(api_name(theirs, is_write), ours);
        }
    }
}
