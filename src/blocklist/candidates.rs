//! The patterns that could stand for one tracking address, from the widest to the narrowest.

use super::ledger::Endpoint;
use super::spared::is_shared;
use super::{Pattern, shape, shown};
use crate::visit::{domain_of_host, parents};

/// How far a pattern reaches beyond what was seen, which sets the evidence that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    /// A whole host.
    Host,
    /// A path of nothing but wildcards, with an extension or a depth that sets it apart.
    Wordless,
    /// Everything in a folder.
    Folder,
    /// One path, with a wildcard for a word that differs from site to site.
    Varied,
    /// One path.
    File,
}

/// Whether a rule for this path must stop at what was seen: nothing below the path, and no other
/// type of request. Any page can send a pixel to `cdn.example/npm`, or to somebody's API.
pub(super) fn is_confined(host: &str, path: &str, endpoint: &Endpoint) -> bool {
    let is_file = endpoint.is_script && path.ends_with(".js") && !endpoint.refused;
    let is_trackers_own = endpoint.vouched && !is_shared(host);
    !(endpoint.cloaked || is_file || is_trackers_own)
}

/// `ending` closes the path of a confined rule. Without `widen`, only patterns for the one path on
/// the one host.
pub(super) fn candidates(
    host: &str,
    path: &str,
    ending: Option<char>,
    endpoint: &Endpoint,
    widen: bool,
) -> Vec<(Reach, Pattern)> {
    let shared = is_shared(host);
    if shared && endpoint.refused {
        return Vec::new();
    }
    let one_path = |scope: &str, path: &str| match ending {
        Some(ending) => Pattern::closed(scope, path, ending),
        None => Pattern::file(scope, path),
    };
    let widen = widen && !shared && !endpoint.refused;
    let is_address = host.parse::<std::net::Ipv4Addr>().is_ok();
    let shortest = if widen && !endpoint.cloaked && !is_address { domain_of_host(host) } else { host };
    let mut scopes: Vec<_> = parents(host).take_while(|scope| scope.len() >= shortest.len()).collect();
    scopes.retain(|scope| *scope == host || !is_shared(scope));
    scopes.reverse();

    let mut found = Vec::new();
    let mut offer = |reach, make: &dyn Fn(&str) -> Option<Pattern>| {
        found.extend(scopes.iter().filter_map(|scope| Some((reach, make(scope)?))));
    };
    if widen {
        offer(Reach::Host, &Pattern::whole);
    }
    let (port, path) = path.split_at(path.find('/').unwrap_or(path.len()));
    let general = shape::general(path);
    if endpoint.unwritable {
        return found;
    }
    if widen {
        for folder in folders(&general).filter(|folder| shape::has_word(folder)) {
            offer(Reach::Folder, &|scope| Pattern::prefix(scope, &format!("{port}{folder}")));
        }
        for varied in variations(&general).filter(|varied| shape::has_word(varied)) {
            offer(Reach::Varied, &|scope| one_path(scope, &format!("{port}{varied}")));
        }
    }
    // A random folder that only one site asks for may be the visitor's identifier.
    let spelt_out = if endpoint.sites.len() > 1 { path.to_owned() } else { shown::script_path(path) };
    for form in [general, shape::masked(path), spelt_out] {
        let file = format!("{port}{form}");
        let is_exact = !form.contains('*');
        if is_exact || (shape::has_word(&form) && !endpoint.refused && !(shared && hides_tenant(&form))) {
            offer(Reach::File, &|scope| one_path(scope, &file));
        } else if endpoint.parameters.len() >= 2 && !shared {
            // One name alone, such as `v`, would match half of what the host serves.
            offer(Reach::File, &|scope| Pattern::with_parameters(scope, &file, &endpoint.parameters));
        } else if widen {
            offer(Reach::Wordless, &|scope| one_path(scope, &file).filter(|_| form != "/*"));
        }
    }
    found
}

/// `/a/` and `/a/b/` for `/a/b/c`.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').skip(1).map(|(at, _)| &path[..=at])
}

/// The path with each segment in turn a wildcard.
fn variations(path: &str) -> impl Iterator<Item = String> {
    let segments: Vec<_> = path.split('/').collect();
    (1..segments.len()).map(move |varied| {
        let is_last = varied + 1 == segments.len();
        let wildcard = format!("*{}", if is_last { shape::split_extension(segments[varied]).1 } else { "" });
        [&segments[..varied], &[wildcard.as_str()], &segments[varied + 1..]].concat().join("/")
    })
}

/// On a shared host the first segments name the bucket or the package.
fn hides_tenant(path: &str) -> bool {
    let names = path.split('/').skip(1).take(2).map(|segment| segment.split("@*").next().unwrap_or(segment));
    names.enumerate().any(|(index, name)| name.contains('*') && (index == 0 || !shape::has_word(name)))
}
