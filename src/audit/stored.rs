//! The cookies and stored keys that the loads left behind, by name only.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Stage;
use super::load::{Contact, Examined};
use crate::detect::CookieLine;
use crate::parties::Party;
use crate::render::counted;
use crate::visit::{Calls, domain_of, domain_of_host, host_of, without_query};

#[derive(Clone, Debug, Serialize)]
pub struct Cookie {
    pub name: String,
    pub domain: String,
    pub party: Party,
    /// The longest that it had; `None` if it ends with the browser's session.
    pub lifetime_seconds: Option<i64>,
    pub http_only: bool,
    /// Whether it was set to be sent over HTTPS only.
    pub secure: bool,
    pub same_site: String,
    /// The scripts and answers that set it.
    pub set_by: BTreeSet<String>,
    /// The loads that ended with it in the jar.
    pub loads: BTreeSet<Stage>,
    pub stopped_by: BTreeSet<String>,
}

impl Cookie {
    pub fn lifetime(&self) -> String {
        match self.lifetime_seconds.map(|seconds| (seconds.max(0) as usize + 30) / 60) {
            None => "session".into(),
            Some(minutes @ ..120) => counted(minutes, "minute"),
            Some(minutes @ ..2880) => counted((minutes + 30) / 60, "hour"),
            Some(minutes) => counted((minutes + 720) / 1440, "day"),
        }
    }
}

/// A key of local or session storage.
#[derive(Clone, Debug, Default, Serialize)]
pub struct StoredKey {
    pub key: String,
    /// False if only session storage held it. `None` if it or its frame was removed again.
    pub lasting: Option<bool>,
    /// The hosts whose storage held it.
    pub hosts: BTreeSet<String>,
    pub set_by: BTreeSet<String>,
    pub loads: BTreeSet<Stage>,
}

/// The script that made a call, and the third party that had it do so.
fn writers<'a>(load: &Examined, calls: &'a Calls) -> impl Iterator<Item = &'a str> {
    let caller = calls.stack.last().filter(|script| load.file(script).is_some_and(Contact::is_third));
    calls.stack.first().into_iter().chain(caller).map(String::as_str)
}

/// Third parties' first. Those of the `login` are left out.
pub fn cookies(loads: &[Examined], login: &[(&str, &str)]) -> Vec<Cookie> {
    let mut cookies = BTreeMap::new();
    for load in loads {
        // By name: the domain that it must be for if that is known, the setter, and its request.
        let mut setters = BTreeMap::<_, Vec<_>>::new();
        let mut secure = BTreeSet::new();
        let mut name_of = |line| {
            let name = CookieLine::parse(line).name;
            let mut attributes = str::split(line, ';').skip(1);
            secure.extend(attributes.any(|one| one.trim().eq_ignore_ascii_case("secure")).then_some(name));
            name
        };
        for calls in &load.visit.calls {
            let lines = ["Document.cookie=", "CookieStore.set"].iter().filter_map(|api| calls.apis.get(*api));
            for line in lines.flatten() {
                let scripts =
                    writers(load, calls).map(|script| (None, load.secrets.file(script), load.file(script)));
                setters.entry(name_of(line)).or_default().extend(scripts);
            }
        }
        for contact in &load.contacts {
            let (url, response) = (&contact.request.url, contact.request.response.as_ref());
            for line in response
                .and_then(|response| response.headers.get("set-cookie"))
                .iter()
                .flat_map(|lines| lines.lines())
            {
                let setter = (domain_of(url), load.secrets.request(without_query(url)), Some(contact));
                setters.entry(name_of(line)).or_default().push(setter);
            }
        }
        for found in &load.visit.cookies {
            let host = found.domain.trim_start_matches('.');
            let party = load.parties.standing(&load.site, host).party();
            if party == Party::First && login.iter().any(|(name, _)| *name == found.name) {
                continue;
            }
            let name = load.secrets.name(&found.name);
            let cookie =
                cookies.entry((party == Party::First, &found.domain, name.clone())).or_insert_with(|| {
                    Cookie {
                        name,
                        domain: load.secrets.hide(&found.domain),
                        party,
                        lifetime_seconds: None,
                        http_only: found.http_only,
                        secure: secure.contains(found.name.as_str()),
                        same_site: found.same_site.clone(),
                        set_by: BTreeSet::new(),
                        loads: BTreeSet::new(),
                        stopped_by: BTreeSet::new(),
                    }
                });
            cookie.lifetime_seconds =
                cookie.lifetime_seconds.max(found.expires.map(|end| end - load.visit.started));
            cookie.loads.insert(load.stage);
            for (domain, setter, request) in setters.get(found.name.as_str()).into_iter().flatten() {
                if domain.as_deref().is_none_or(|domain| domain == domain_of_host(host)) {
                    let lists = request.map(|request| request.stopped_by.clone()).unwrap_or_default();
                    cookie.stopped_by =
                        if cookie.set_by.is_empty() { lists } else { &cookie.stopped_by & &lists };
                    cookie.set_by.insert(setter.clone());
                }
            }
        }
    }
    cookies.into_values().collect()
}

pub fn keys(loads: &[Examined]) -> Vec<StoredKey> {
    let mut keys = BTreeMap::<String, StoredKey>::new();
    for load in loads {
        let mut held = BTreeSet::new();
        for (store, entries) in &load.visit.storage {
            let host = host_of(store).map(|host| load.secrets.hide_tokens(host));
            for key in entries.keys() {
                let stored = keys.entry(load.secrets.name(key)).or_default();
                stored.lasting = stored.lasting.max(Some(!load.visit.session_keys.contains(key)));
                stored.hosts.extend(host.clone());
                stored.loads.insert(load.stage);
                held.insert(key.as_str());
            }
        }
        for calls in &load.visit.calls {
            for pair in calls.apis.get("Storage.setItem").into_iter().flatten() {
                // A key may have equals signs of its own.
                let starts = || pair.match_indices('=').map(|(at, _)| &pair[..at]);
                let key = starts().rfind(|key| held.contains(key)).or(starts().next()).unwrap_or(pair);
                let stored = keys.entry(load.secrets.name(key)).or_default();
                stored.set_by.extend(writers(load, calls).map(|script| load.secrets.file(script)));
                stored.loads.insert(load.stage);
            }
        }
    }
    keys.into_iter().map(|(key, stored)| StoredKey { key, ..stored }).collect()
}
