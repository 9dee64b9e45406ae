//! The site's own page: how it is reached and protected, and where it leads.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::Context;
use super::load::Examined;
use crate::net::is_private_host;
use crate::visit::{Kind, Request, Status, Visit, domain_of, domain_of_host, host_of};

/// They describe a link, and flag nothing.
const SOCIAL_PLATFORMS: &str = "bsky.app discord.com discord.gg facebook.com fb.com fb.me flickr.com \
    github.com instagram.com linkedin.com mastodon.social medium.com ok.ru pinterest.com reddit.com slack.com \
    snapchat.com soundcloud.com t.me telegram.me threads.com threads.net tiktok.com tumblr.com twitch.tv \
    twitter.com vimeo.com vk.com wa.me weibo.com whatsapp.com x.com xing.com youtu.be youtube.com";
const PROTECTIONS: [&str; 6] = [
    "strict-transport-security",
    "content-security-policy",
    "referrer-policy",
    "permissions-policy",
    "x-frame-options",
    "x-content-type-options",
];

static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "(?i)priva[ct]|cookie|data.protection|legal|datenschutz|impressum|confidentialit|gdpr";
    Regex::new(words).expect("a valid expression")
});

#[derive(Debug, Serialize)]
pub struct Page {
    /// Empty behind a login, where it often names the person.
    pub title: String,
    /// The addresses that led to it, from the one that was asked for.
    pub redirects: Vec<String>,
    /// Whether its host answers over HTTPS, and whether it sends a visitor from HTTP there. `None` if
    /// that could not be tried, or if nothing answers over HTTP.
    pub offers_https: Option<bool>,
    pub redirects_to_https: Option<bool>,
    /// Those of the protective headers that it came with.
    pub security_headers: Vec<&'static str>,
    /// The outside hosts that its content security policy names.
    pub policy_hosts: BTreeSet<String>,
    /// The first party's hosts that were contacted.
    pub own_hosts: BTreeSet<String>,
    pub social_links: BTreeSet<String>,
    /// Links to a privacy, cookie or legal notice.
    pub notice_links: BTreeSet<String>,
}

impl Page {
    pub(super) fn of(shown: &Visit, loads: &[Examined], context: &Context) -> Option<Self> {
        let other_scheme = context.other_scheme;
        let Examined { visit, secrets, site, .. } =
            loads.iter().find(|load| std::ptr::eq(load.visit, shown))?;
        let chain = arrival(visit);
        let headers = chain.last().and_then(|page| page.response.as_ref()).map(|answer| &answer.headers);
        let header = |name: &str| headers.and_then(|headers| headers.get(name));
        let policy = header("content-security-policy").unwrap_or_default();
        let sources = policy.split([' ', ';', ',', '\n']).filter(|source| source.contains('.'));
        let hosts = sources.filter_map(|source| {
            let source = source.rsplit("://").next()?.trim_start_matches("*.");
            host_of(&format!("https://{}", source.split([':', '/']).next()?))
        });
        let own = loads.iter().flat_map(|load| &load.contacts).filter(|contact| !contact.is_third());
        let links = |is_wanted: &dyn Fn(&str, &str) -> bool| {
            let links = loads.iter().flat_map(|load| &load.visit.outline.links);
            let links = links.filter(|(url, words)| url.starts_with("http") && is_wanted(url, words));
            links.map(|(url, _)| secrets.page(url)).collect()
        };
        let is_social =
            |domain: String| domain != site.domain && SOCIAL_PLATFORMS.split(' ').any(|one| one == domain);

        let arrivals = || [*visit].into_iter().chain(other_scheme).map(arrival);
        let is_secure = |hop: &&Request| hop.url.starts_with("https:");
        let is_refused = |tried: &Visit| {
            tried.first_url.starts_with("https:") && matches!(tried.status, Status::Tls | Status::Connection)
        };
        let offers_https = arrivals().flatten().any(|hop| is_secure(&hop));
        Some(Self {
            title: visit
                .device
                .get("title")
                .filter(|_| context.login.is_empty())
                .cloned()
                .unwrap_or_default(),
            redirects: chain.iter().rev().skip(1).rev().map(|hop| secrets.page(&hop.url)).collect(),
            offers_https: (offers_https || other_scheme.is_some_and(is_refused) || has_fallen_back(visit))
                .then_some(offers_https),
            redirects_to_https: arrivals()
                .find(|chain| chain.first().is_some_and(|first| !is_secure(first)))
                .map(|chain| chain.last().is_some_and(is_secure)),
            security_headers: PROTECTIONS.into_iter().filter(|name| header(name).is_some()).collect(),
            policy_hosts: hosts
                .filter(|host| domain_of_host(host) != site.domain)
                .map(|host| secrets.hide(&host))
                .collect(),
            own_hosts: own.map(|contact| secrets.hide(&contact.host)).collect(),
            social_links: links(&|url, _| domain_of(url).is_some_and(is_social)),
            notice_links: links(&|url, words| NOTICE.is_match(words) || NOTICE.is_match(url)),
        })
    }
}

/// A bare host is tried over HTTPS first.
fn has_fallen_back(visit: &Visit) -> bool {
    visit.first_url.starts_with("http:") && !visit.job.entry.starts_with("http:")
}

/// The hops that a server answered, up to the visit's first page. The browser's own upgrade is no
/// answer, and nor is a proxy's 502.
fn arrival(visit: &Visit) -> Vec<&Request> {
    let is_answered = |hop: &&Request| {
        let answer = hop.response.as_ref();
        answer.is_some_and(|answer| {
            answer.status != 502 && !answer.headers.contains_key("non-authoritative-reason")
        })
    };
    let mut hops: Vec<_> =
        visit.requests.iter().filter(|hop| hop.kind == Kind::Page).filter(is_answered).collect();
    let is_shown = |hop: &&Request| {
        hop.response.as_ref().is_some_and(|answer| answer.status < 300)
            && visit.final_url.as_deref().is_some_and(|page| page.starts_with(&hop.url))
    };
    hops.truncate(hops.iter().position(is_shown).map_or(hops.len(), |at| at + 1));
    hops
}

/// The target and method of each form that would be sent in the clear.
pub(super) fn unencrypted_forms(visit: &Visit) -> impl Iterator<Item = &(String, String)> {
    let is_public = |url: &str| host_of(url).is_some_and(|host| !is_private_host(&host));
    visit.outline.forms.iter().filter(move |(target, _)| target.starts_with("http:") && is_public(target))
}
