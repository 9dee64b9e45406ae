//! Reads the events in tracking requests: what happened, for whose account, and with which details.
//!
//! The names here only describe a request that was already judged to be tracking, by what it does.
//! They are those that the pixels of Meta, TikTok, X and Google use, and many others after them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;
use url::form_urlencoded;

use super::Stage;
use super::load::{Contact, Examined, narrow};
use crate::blocklist::is_name;
use crate::visit::{Probe, Request, shape};

const EVENT_KEYS: &str = "ev en event events eventname eventtype";
const ACCOUNT_KEYS: &str = "tid txnid pixelid pixelcode";
/// Where a site puts details of its own choosing, and the person's.
const DATA_GROUPS: &str = "cd ep epn properties customdata event events";
const PERSON_GROUPS: &str = "ud udff pd user userdata";
/// What is sent so that a platform can match the visitor to an account: its meaning, the keys that
/// mean it anywhere, and those that do in a group of the person's details.
const MATCHING: [(&str, &str, &str); 10] = [
    ("e-mail address", "email emailaddress hashedemail sha256emailaddress", "em"),
    ("telephone number", "phone phonenumber sha256phonenumber", "ph"),
    ("first name", "firstname", "fn"),
    ("last name", "lastname", "ln"),
    ("gender", "gender", "ge"),
    ("date of birth", "birthdate dateofbirth", "db"),
    ("town", "", "ct city"),
    ("region or country", "", "st state cn country"),
    ("postcode", "", "zp zip zipcode postalcode"),
    ("the site's identifier for the person", "externalid", "anonymousid"),
];
const STANDARD_EVENTS: [(&str, &str); 14] = [
    ("a page was viewed", "pageview"),
    ("a product or an article was viewed", "viewcontent contentview viewitem"),
    ("the site was searched", "search"),
    ("something was put in the basket", "addtocart"),
    ("something was put on a wish list", "addtowishlist"),
    ("a checkout began", "initiatecheckout checkoutinitiated begincheckout"),
    ("payment details were entered", "addpaymentinfo addedpaymentinfo"),
    ("something was bought", "purchase completepayment placeanorder"),
    ("a form was sent", "lead generatelead submitform submitapplication contact"),
    ("the visitor signed up", "completeregistration signup subscribe starttrial"),
    ("an appointment was made", "schedule"),
    ("a donation was made", "donate"),
    ("a shop was looked for", "findlocation"),
    ("a file was downloaded", "download filedownload"),
];
const MOST_DETAILS: usize = 40;
const LONGEST_NAME: usize = 60;

/// One kind of event, as one domain was told of it.
#[derive(Debug, Default, Serialize)]
pub struct Event {
    pub domain: String,
    pub owner: Option<&'static str>,
    /// Empty if the request names only an account.
    pub name: String,
    /// For one of the platforms' standard events.
    pub meaning: Option<&'static str>,
    /// The site's accounts with the receiver.
    pub accounts: BTreeSet<String>,
    /// The meaning of each personal detail that came with it, by key.
    pub matching: BTreeMap<String, &'static str>,
    /// The keys of its other details.
    pub data: BTreeSet<String>,
    pub example: String,
    pub loads: BTreeSet<Stage>,
    pub stopped_by: BTreeSet<String>,
}

/// A value, under the keys that lead to it: `ud[em]` and `{"ud": {"em": _}}` have the same.
type Field = (Vec<String>, String);

pub fn of(loads: &[Examined]) -> Vec<Event> {
    let mut events = BTreeMap::new();
    for load in loads {
        for contact in load.contacts.iter().filter(|contact| contact.is_third() && contact.reports()) {
            let fields = fields(contact.request);
            let shown = |keys| values(&fields, keys).map(|value| load.secrets.hide(value));
            let mut names: BTreeSet<_> = shown(EVENT_KEYS).filter(|name| !shape::holds_value(name)).collect();
            // Meta's pixel calls its account `id`, which for others is the visitor.
            let is_meta_style =
                ["ev", "dl", "rl"].iter().all(|key| fields.iter().any(|(keys, _)| keys == &[*key]));
            let accounts = shown(ACCOUNT_KEYS).chain(shown("id").take(usize::from(is_meta_style)));
            let is_stored = |value: &String| {
                let stored = load.visit.storage.values().flat_map(BTreeMap::values);
                stored
                    .chain(load.visit.cookies.iter().map(|cookie| &cookie.value))
                    .any(|kept| kept.contains(value))
            };
            let accounts: Vec<_> = accounts.filter(|account| !is_stored(account)).collect();
            names.extend((names.is_empty() && !accounts.is_empty()).then(String::new));
            for name in names {
                let event = events
                    .entry((contact.domain(), name.clone()))
                    .or_insert_with(|| Event::new(name, load, contact));
                event.accounts.extend(accounts.iter().cloned());
                event.see(load, contact, &fields);
            }
        }
    }
    events.into_values().collect()
}

impl Event {
    fn new(name: String, load: &Examined, contact: &Contact) -> Self {
        Self {
            domain: contact.domain().to_owned(),
            owner: contact.owner(),
            meaning: STANDARD_EVENTS.iter().find(|(_, names)| is_among(&name, names)).map(|known| known.0),
            name,
            example: load.secrets.request(&contact.request.url),
            stopped_by: contact.stopped_by.clone(),
            ..Self::default()
        }
    }

    fn see(&mut self, load: &Examined, contact: &Contact, fields: &[Field]) {
        self.loads.extend(contact.counts.then_some(load.stage));
        narrow(&mut self.stopped_by, contact);
        for (keys, _) in fields.iter().filter(|(_, value)| !value.is_empty()) {
            let Some((key, groups)) = keys.split_last().filter(|_| keys.iter().all(|key| is_name(key)))
            else {
                continue;
            };
            let is_in = |names| groups.iter().any(|group| is_among(group, names));
            let personal = MATCHING.iter().find(|(_, anywhere, grouped)| {
                is_among(key, anywhere) || (is_in(PERSON_GROUPS) && is_among(key, grouped))
            });
            if let Some((meaning, ..)) = personal.filter(|_| self.matching.len() < MOST_DETAILS) {
                self.matching.insert(load.secrets.hide(&keys.join(".")), meaning);
            } else if is_in(DATA_GROUPS) && self.data.len() < MOST_DETAILS {
                self.data.insert(load.secrets.hide(key));
            }
        }
    }
}

/// Whatever its letter case and punctuation.
fn is_among(name: &str, names: &str) -> bool {
    let plain = name.replace(['_', '-', ' ', '.', '$'], "");
    !plain.is_empty() && names.split(' ').any(|known| known.eq_ignore_ascii_case(&plain))
}

/// Those under any of `names` that a site could have written into its page: no address, and nothing typed.
fn values<'a>(fields: &'a [Field], names: &'a str) -> impl Iterator<Item = &'a str> {
    let is_named = move |keys: &[String]| {
        (1..=keys.len().min(2)).any(|last| is_among(&keys[keys.len() - last..].concat(), names))
    };
    let is_label = |value: &&str| {
        (2..=LONGEST_NAME).contains(&value.len())
            && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-$ .".contains(&byte))
            && !value.contains(Probe::TEXT)
    };
    fields.iter().filter(move |(keys, _)| is_named(keys)).map(|(_, value)| value.as_str()).filter(is_label)
}

/// From the query, and from a body that is JSON, a multipart form or lines of parameters.
fn fields(request: &Request) -> Vec<Field> {
    let body = String::from_utf8_lossy(&request.body);
    let query = request.url.split_once('?').map_or("", |(_, query)| query);
    let mut fields = Vec::new();
    let mut pairs: Vec<_> = form_urlencoded::parse(query.as_bytes()).collect();
    if let Ok(json) = serde_json::from_str(&body) {
        flatten(Vec::new(), json, &mut fields);
    } else if body.starts_with("--") {
        let parts = body.split("; name=\"").skip(1).filter_map(|part| part.split_once("\"\r\n\r\n"));
        pairs.extend(parts.map(|(name, rest)| (name.into(), rest.lines().next().unwrap_or_default().into())));
    } else {
        pairs.extend(body.lines().flat_map(|line| form_urlencoded::parse(line.as_bytes())));
    }
    let mut from_pairs = Vec::new();
    for (name, value) in pairs {
        let keys = name.split(['[', ']', '.']).filter(|key| !key.is_empty()).map(str::to_owned).collect();
        let nested = value.starts_with(['{', '[']).then(|| serde_json::from_str(&value).ok()).flatten();
        flatten(keys, nested.unwrap_or_else(|| value.into()), &mut from_pairs);
    }
    [from_pairs, fields].concat()
}

fn flatten(keys: Vec<String>, value: Value, fields: &mut Vec<Field>) {
    /// A recording has a field for every node of the page, and no event in this sense.
    const MOST_FIELDS: usize = 2000;
    match value {
        _ if fields.len() >= MOST_FIELDS => {}
        Value::Null => {}
        Value::String(text) => fields.push((keys, text)),
        Value::Array(items) => items.into_iter().for_each(|item| flatten(keys.clone(), item, fields)),
        Value::Object(members) => {
            members.into_iter().for_each(|(key, item)| flatten([&keys[..], &[key]].concat(), item, fields));
        }
        other => fields.push((keys, other.to_string())),
    }
}
