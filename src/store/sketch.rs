//! Reads of a stored visit only who was contacted, at about half the cost of reading all of it.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use crate::visit::{Kind, Request, Status, Visit, without_query};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sketch<'a> {
    status: Status,
    first_url: String,
    final_url: Option<String>,
    aliases: BTreeMap<String, Vec<String>>,
    #[serde(borrow)]
    requests: Vec<Contact<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Contact<'a> {
    url: &'a str,
    kind: Kind,
    initiators: Vec<&'a str>,
}

/// A visit with the fields of [`Sketch`]. Addresses lack their queries, and only fetches and beacons
/// have their initiators.
pub fn read(plain: &[u8]) -> Result<Visit> {
    let Sketch { status, first_url, final_url, aliases, requests } = rmp_serde::from_slice(plain)?;
    let address = |url| without_query(url).to_owned();
    let requests = requests.into_iter().map(|Contact { url, kind, initiators }| {
        let initiators = initiators.into_iter().filter(|_| matches!(kind, Kind::Fetch | Kind::Ping));
        Request {
            url: address(url),
            kind,
            initiators: initiators.map(address).collect(),
            ..Request::default()
        }
    });
    Ok(Visit { status, first_url, final_url, aliases, requests: requests.collect(), ..Visit::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sketch_has_the_contacts_of_a_stored_visit() {
        let request = |query: &str| Request {
            url: format!("https://t.test/hit{query}"),
            kind: Kind::Ping,
            initiators: vec![format!("https://t.test/t.js{query}")],
            ..Request::default()
        };
        let sketch = Visit {
            status: Status::Timeout,
            first_url: "http://a.test/".into(),
            final_url: Some("https://b.test/".into()),
            aliases: [("s.b.test".into(), vec!["t.test".into()])].into(),
            requests: vec![request("")],
            ..Visit::default()
        };
        let requests = vec![Request { body: vec![0xff].into(), ..request("?id=1") }];
        let stored = rmp_serde::to_vec_named(&Visit { started: 1, requests, ..sketch.clone() }).unwrap();
        assert_eq!(read(&stored).unwrap(), sketch);
    }
}
