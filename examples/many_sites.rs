//! `many_sites REAL_DIR OUT_DIR SITES` makes a crawl of any size from the loaded sites of a real one.
//!
//! Each site is a copy of a real visit. Domains that more than two real sites use stay. The site's own
//! domain is new in every copy, as is each account number or hash in a path that no other real site
//! requests. The other domains, and the words of such paths, are drawn from a Zipf distribution, so a
//! few become common and most form a long tail. The same arguments give the same visits.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use regex::{Captures, Regex};
use trackhound::store::{FILE_NAME, Store};
use trackhound::visit::{Pass, Visit, domain_of, domain_of_host, without_query};

/// How many names one rare name of the real crawl stands for.
const VARIANTS: f64 = 2000.0;
const ALPHABETS: [&[u8]; 7] =
    [b"0123456789", b"ae", b"bcdf", b"iou", b"ghjklmnpqrstvwxz", b"ABCDEF", b"GHIJKLMNOPQRSTUVWXYZ"];

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Other characters of the same kinds, so that a word stays a word and a hash a hash.
fn respelt(name: &[u8], seed: u64) -> Vec<u8> {
    let other = |(at, byte): (usize, &u8)| match ALPHABETS.iter().find(|letters| letters.contains(byte)) {
        Some(letters) => letters[hash((seed, at)) as usize % letters.len()],
        None => *byte,
    };
    name.iter().enumerate().map(other).collect()
}

/// A name in a template, and everywhere that it stands.
struct Slot {
    name: Vec<u8>,
    is_unique: bool,
    places: Vec<usize>,
}

/// A visit as MessagePack, in which names of the same length can be swapped without decoding it.
struct Template {
    bytes: Vec<u8>,
    slots: Vec<Slot>,
}

impl Template {
    /// `users` has the number of sites that request each domain and each address.
    fn of(visit: &Visit, users: &BTreeMap<String, usize>, hosts: &Regex) -> Result<Self> {
        let own = [visit.site(), domain_of(&visit.first_url)];
        // Each text to look for, with the part of it that changes and whether it is new in every copy.
        let mut changing = BTreeMap::<String, (Range<usize>, bool)>::new();
        let json = serde_json::to_string(visit)?;
        let renamed = hosts.replace_all(&json, |found: &Captures| {
            let (host, domain) = (&found[0], domain_of_host(&found[0]));
            let is_own = own.iter().flatten().any(|own| own == domain);
            if !is_own && users.get(domain).is_none_or(|&sites| sites > 2) {
                return host.to_owned();
            }
            let label = String::from_utf8_lossy(&respelt(b"kilomonitorium", hash(domain))).into_owned();
            changing.insert(label.clone(), (0..label.len(), is_own));
            format!("{}{label}.com", &host[..host.len() - domain.len()])
        });
        let visit: Visit = serde_json::from_str(&renamed)?;
        for address in visit.requests.iter().map(|request| without_query(&request.url)) {
            let path = address.splitn(4, '/').nth(3).unwrap_or_default();
            let run = path.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len());
            if let Some(run) = run.filter(|run| run.len() >= 6 && users.get(address) == Some(&1)) {
                let start = address.len() - path.len() + path.find(run).unwrap_or_default();
                let is_value = run.bytes().any(|byte| byte.is_ascii_digit());
                changing.insert(address.to_owned(), (start..start + run.len(), is_value));
            }
        }
        let bytes = rmp_serde::to_vec_named(&visit)?;
        let slots = changing.into_iter().map(|(text, (part, is_unique))| Slot {
            places: memchr::memmem::find_iter(&bytes, &text).map(|at| at + part.start).collect(),
            name: text[part].into(),
            is_unique,
        });
        Ok(Self { slots: slots.collect(), bytes })
    }

    fn copy(&self, number: usize) -> Result<Visit> {
        let mut bytes = self.bytes.clone();
        for Slot { name, is_unique, places } in &self.slots {
            let draw = hash((name, number));
            let variant = if *is_unique { draw } else { VARIANTS.powf(draw as f64 / u64::MAX as f64) as u64 };
            let name = respelt(name, hash((name, variant)));
            places.iter().for_each(|&at| bytes[at..at + name.len()].copy_from_slice(&name));
        }
        let mut visit: Visit = rmp_serde::from_slice(&bytes)?;
        visit.job.entry = visit.site().unwrap_or_default();
        Ok(visit)
    }
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [real, out, sites] = &arguments[..] else { bail!("usage: many_sites REAL_DIR OUT_DIR SITES") };
    let sites: usize = sites.parse().context("SITES is no number")?;
    ensure!(!Path::new(out).join(FILE_NAME).exists(), "{out:?} holds a crawl already");

    let mut visits = BTreeMap::new();
    Store::open(real.as_ref())?.for_each(&Pass::Open, |visit| {
        if visit.is_good() {
            visits.entry(visit.site()).or_insert_with(|| visit.clone());
        }
        Ok(())
    })?;
    ensure!(!visits.is_empty(), "no site loaded in {real:?}");
    let mut users = BTreeMap::<String, usize>::new();
    for visit in visits.values() {
        let urls = visit.requests.iter().map(|request| &request.url);
        let names = urls.flat_map(|url| domain_of(url).into_iter().chain([without_query(url).to_owned()]));
        names.collect::<BTreeSet<_>>().into_iter().for_each(|name| *users.entry(name).or_default() += 1);
    }
    // An escape comes first, so that its digits are not taken for the start of a host.
    let hosts = Regex::new(r"%(?:25)*[0-9A-F]{2}|\\[nrt]|[a-z0-9-]+(?:\.[a-z0-9-]+)+")?;
    let templates = visits.par_iter().map(|(_, visit)| Template::of(visit, &users, &hosts));
    let templates: Vec<_> = templates.collect::<Result<_>>()?;

    let store = Store::create(out.as_ref())?;
    for numbers in Vec::from_iter(0..sites).chunks(500) {
        let copies = numbers.par_iter().map(|&number| templates[number % templates.len()].copy(number));
        store.put_all(&copies.collect::<Result<Vec<_>>>()?)?;
    }
    Ok(())
}
