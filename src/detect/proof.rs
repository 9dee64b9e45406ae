//! Direct evidence: what a third party was sent, and whether the page had any use for the answer.
//!
//! The less a page does with an answer, the less a request must carry to count as tracking. A beacon
//! with the page's address is a report on the visitor. A chat service that gets an identifier and
//! answers with messages is doing its job.

use std::collections::BTreeSet;

use super::Evidence;
use super::conduct::Conduct;
use super::exchange::{self, body_bytes, path_and_query};
use super::layers::peeled;
use super::markers::{Found, Markers};
use super::scene::{Place, Scene};
use crate::visit::{Kind, Request, without_query};

/// A body this short can only say "received"; one this long has something in it for the page.
const RECEIPT_BYTES: u64 = 24;
const ANSWER_BYTES: u64 = 200;
/// The least that a recording of a page comes to.
const RECORDING_BYTES: usize = 1500;
/// Headers that the browser adds, whatever the script wants.
const BROWSER_HEADERS: [&str; 6] = ["cookie", "referer", "origin", "user-agent", "accept-language", "host"];

/// What the page gets out of an answer.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    /// It is empty, or nothing reads it.
    Unused,
    Receipt,
    Short,
    Full,
}

/// The direct evidence about one request.
#[derive(Clone, Debug, Default)]
pub struct Proof<'a> {
    pub evidence: BTreeSet<Evidence>,
    /// The evidence amounts to tracking.
    pub proven: bool,
    /// The page uses the answer.
    pub needed: bool,
    /// Third-party scripts that gathered what another script sent.
    pub suppliers: Vec<&'a str>,
}

/// The readable text of all that a page put into a request.
pub fn payload(request: &Request) -> String {
    let headers = request
        .headers
        .iter()
        .filter(|(name, _)| !BROWSER_HEADERS.contains(&name.as_str()) && !name.starts_with("sec-"));
    let parts = [path_and_query(&request.url).as_bytes(), &request.body].into_iter();
    let parts = parts.chain(headers.map(|(_, value)| value.as_bytes()));
    parts.chain(request.messages.iter().map(|message| &message[..])).map(peeled).collect()
}

/// The evidence that needs no more than a search of what was sent.
pub fn plain_evidence(found: &Found, place: &Place) -> BTreeSet<Evidence> {
    let is_foreign = |party: &String| *party != place.domain;
    let findings = [
        (Evidence::IdentifierSent, !found.identifiers.is_empty()),
        (
            Evidence::CookieSyncing,
            found.identifiers.iter().any(|kept| kept.party.as_ref().is_some_and(is_foreign)),
        ),
        (Evidence::PageAddressSent, found.page_address),
        (Evidence::ReferrerSent, found.referrer),
        (Evidence::DeviceValuesSent, found.device.len() >= 2),
    ];
    findings.into_iter().filter_map(|(evidence, seen)| seen.then_some(evidence)).collect()
}

/// Weighs a request of a visit whose payloads were recorded.
pub fn weigh<'a>(scene: &Scene<'a>, markers: &Markers<'a>, at: usize, place: &Place) -> Proof<'a> {
    let request = &scene.visit.requests[at];
    let idle = Conduct::default();
    let sender = scene.senders[at].and_then(|script| scene.conducts.get(script)).unwrap_or(&idle);
    let is_third_partys =
        scene.senders[at].and_then(|script| scene.place(script)).is_some_and(Place::is_outside);
    let text = payload(request);
    let found = markers.find(&text);
    let answer = answer(scene, request, sender);
    let mut proof = Proof { evidence: plain_evidence(&found, place), ..Proof::default() };
    let cookies = request.headers.get("cookie").map(|cookies| markers.find(cookies)).unwrap_or_default();
    let has_cookie =
        !cookies.identifiers.is_empty() || exchange::sets_identifier(request, scene.visit.started);

    let is_carrier =
        !exchange::is_content(request) && (request.kind != Kind::Script || answer != Answer::Full);
    let mut is_fingerprinter = false;
    if is_carrier {
        let sent_bytes = text.len().max(request.body.len());
        let gatherers = gatherers(scene, at);
        let own = is_third_partys.then_some((None, sender));
        for (supplier, conduct) in
            own.into_iter().chain(gatherers.iter().map(|&(script, conduct)| (Some(script), conduct)))
        {
            let mut shown = Vec::new();
            let sends_reading = found.readings.iter().any(|api| conduct.executed.contains_key(api));
            let could_be_print = found.random || request.body.len() > 200;
            let fingerprints = conduct.is_fingerprinter() && could_be_print;
            if sends_reading
                || fingerprints
                || (supplier.is_none() && could_be_print && answer != Answer::Full && !conduct.draws())
            {
                shown = conduct.techniques();
            }
            is_fingerprinter |= fingerprints && !shown.is_empty();
            if answer != Answer::Full
                && conduct.records()
                && (found.page_text || supplier.is_none() && sent_bytes >= 4 * RECORDING_BYTES)
            {
                shown.push(Evidence::SessionReplay);
            }
            let called_back = supplier.is_some_and(|script| {
                request.initiators.iter().any(|caller| without_query(caller) == script)
            });
            let measured = answer == Answer::Unused
                && (called_back && conduct.measures_speed() || fingerprints && found.device.len() >= 2);
            if !shown.is_empty() || measured {
                proof.suppliers.extend(supplier);
            }
            proof.evidence.extend(shown);
        }
        if !is_third_partys
            && (!found.readings.is_empty()
                || sender.is_fingerprinter()
                    && found.random
                    && proof.suppliers.is_empty()
                    && answer == Answer::Unused)
        {
            proof.evidence.extend(sender.techniques());
        }
        if found.page_text
            && sent_bytes >= RECORDING_BYTES
            && matches!(answer, Answer::Unused | Answer::Receipt)
        {
            proof.evidence.insert(Evidence::SessionReplay);
        }
    }

    let identified = !found.identifiers.is_empty() || has_cookie;
    let placed = found.page_address || found.names_site && (found.title || !found.device.is_empty());
    let profiled = (found.referrer || found.device.len() >= 3) && (identified || placed);
    let probed = proof
        .evidence
        .iter()
        .any(|evidence| evidence.is_fingerprinting() || *evidence == Evidence::SessionReplay);
    let synced = proof.evidence.contains(&Evidence::CookieSyncing);
    // A payload that we cannot read, from a script that gathered a profile.
    let sealed = is_third_partys
        && found.random
        && sender.collects()
        && (sender.kinds_of_device_value() >= 3 || sender.reads_referrer());
    let serves = is_third_partys && sender.draws() && (sender.reads_answers() || sender.reads_messages());
    proof.proven = match answer {
        _ if !is_carrier => false,
        Answer::Unused if serves => {
            probed || synced || profiled || (identified && placed && request.kind != Kind::Fetch)
        }
        Answer::Unused => {
            probed
                || identified
                || placed
                || found.referrer
                || found.device.len() >= 2
                || sealed
                || !proof.suppliers.is_empty()
        }
        Answer::Receipt => {
            probed || synced || profiled || (!serves && placed && (identified || !found.device.is_empty()))
        }
        Answer::Short => {
            probed || synced || (profiled && (!serves || found.referrer && found.device.len() >= 2))
        }
        Answer::Full if request.kind == Kind::Frame => synced,
        Answer::Full => {
            is_fingerprinter || (!serves && identified && found.referrer && found.device.len() >= 2)
        }
    };
    proof.needed =
        answer != Answer::Unused && !proof.proven && !matches!(request.kind, Kind::Script | Kind::Frame);
    if proof.proven {
        proof.evidence.extend(has_cookie.then_some(Evidence::IdentifierSent));
        proof.suppliers.extend(accomplices(scene, &found, at, place));
    } else {
        proof.suppliers.clear();
        proof
            .evidence
            .retain(|evidence| !evidence.is_fingerprinting() && *evidence != Evidence::SessionReplay);
    }
    proof
}

fn answer(scene: &Scene, request: &Request, sender: &Conduct) -> Answer {
    let stack = request.initiators.iter().filter_map(|script| scene.conducts.get(without_query(script)));
    // Those who call an SDK read answers of their own; those who work for the sender read its.
    let mut readers = stack.take_while(|conduct| !std::ptr::eq(*conduct, sender)).chain([sender]);
    let by_size = match body_bytes(request) {
        None if exchange::has_body(request) => Answer::Receipt,
        None => Answer::Full,
        Some(0..=2) => Answer::Unused,
        Some(..=RECEIPT_BYTES) => Answer::Receipt,
        Some(..=ANSWER_BYTES) => Answer::Short,
        Some(_) => Answer::Full,
    };
    match request.kind {
        Kind::Ping => Answer::Unused,
        Kind::WebSocket if readers.any(Conduct::reads_messages) => Answer::Full,
        Kind::WebSocket => Answer::Unused,
        _ if exchange::is_content(request) => Answer::Full,
        // Where a redirect leads is not known yet, so only one that deals in identifiers counts.
        _ if exchange::is_redirect(request) && !exchange::sets_identifier(request, scene.visit.started) => {
            Answer::Short
        }
        _ if exchange::is_redirect(request) => Answer::Unused,
        Kind::Image => Answer::Unused,
        // The page may read a `Response` that a client library hands back unread.
        Kind::Fetch
            if !readers.any(Conduct::reads_answers)
                && (by_size != Answer::Full || exchange::has_body(request)) =>
        {
            if by_size == Answer::Full {
                Answer::Short
            } else {
                Answer::Unused
            }
        }
        Kind::Script | Kind::Frame if by_size == Answer::Short => Answer::Full,
        _ => by_size,
    }
}

/// The third-party scripts that the sender loads, calls or is called back by, and that show nothing
/// and send nothing themselves.
fn gatherers<'s, 'a>(scene: &'s Scene<'a>, at: usize) -> Vec<(&'a str, &'s Conduct<'a>)> {
    let Some(sender) = scene.senders[at] else { return Vec::new() };
    let domain = |url: &str| scene.place(url).map(|place| &place.domain);
    let loads =
        scene.visit.requests.iter().zip(&scene.senders).filter(|(request, _)| request.kind == Kind::Script);
    let linked = loads.filter_map(|(load, loader)| {
        let (&script, conduct) = scene.conducts.get_key_value(without_query(&load.url))?;
        let on_stack =
            scene.visit.requests[at].initiators.iter().any(|caller| without_query(caller) == script);
        let is_linked = on_stack
            || *loader == Some(sender)
            || conduct.callers.contains(sender)
            || domain(script) == domain(sender);
        let is_silent = !scene.reporters.contains(script);
        (script != sender && is_linked && is_silent && scene.place(script)?.is_outside())
            .then_some((script, conduct))
    });
    linked.filter(|(_, conduct)| !conduct.draws() || conduct.records()).collect()
}

/// The other parts of a tracker that is split over scripts: one that stored the identifier sent, or
/// one on the receiver's domain that reads the device and does nothing else.
fn accomplices<'a>(scene: &Scene<'a>, found: &Found, at: usize, place: &Place) -> Vec<&'a str> {
    let helps = |&(script, conduct): &(&str, &Conduct)| {
        let stored_it = found.identifiers.iter().any(|kept| kept.writer == Some(script));
        let at_receivers = scene.place(script).is_some_and(|home| home.domain == place.domain);
        let reads_it = conduct.kinds_of_device_value() >= 2 && !found.device.is_empty()
            || conduct.reads_referrer() && found.referrer;
        (stored_it && (at_receivers || !conduct.reads_answers())) || (at_receivers && reads_it)
    };
    gatherers(scene, at).into_iter().filter(helps).map(|(script, _)| script).collect()
}
