//! Direct evidence: what a third party was sent, and whether the page had any use for the answer.
//!
//! The less a page does with an answer, the less a request must carry to count as tracking. A beacon
//! with the page's address is a report on the visitor. A chat service that gets an identifier and
//! answers with messages is doing its job.

use std::collections::BTreeSet;

use super::Evidence;
use super::answer::{Answer, answer};
use super::conduct::Conduct;
use super::cookie;
use super::exchange::{self, path_and_query};
use super::layers::peeled;
use super::markers::{Found, Markers, identifier_pieces};
use super::scene::{Place, Scene};
use crate::visit::{Kind, Request, without_query};

/// The least that a recording of a page comes to.
const RECORDING_BYTES: usize = 1500;
/// Headers that the browser adds, whatever the script wants.
const BROWSER_HEADERS: [&str; 6] = ["cookie", "referer", "origin", "user-agent", "accept-language", "host"];

/// The direct evidence about one request.
#[derive(Clone, Debug, Default)]
pub struct Proof<'a> {
    pub evidence: BTreeSet<Evidence>,
    /// The evidence amounts to tracking.
    pub proven: bool,
    /// The page uses the answer.
    pub needed: bool,
    /// The request is a call whose answer came, and is read.
    pub is_read: bool,
    /// Third-party scripts that gathered what another script sent.
    pub suppliers: Vec<&'a str>,
}

/// The readable text of all that a page put into a request.
pub fn payload(request: &Request) -> String {
    let headers = request
        .headers
        .iter()
        .filter(|(name, _)| !BROWSER_HEADERS.contains(name) && !name.starts_with("sec-"));
    let parts = [path_and_query(&request.url).as_bytes(), &request.body].into_iter();
    let parts = parts.chain(headers.map(|(_, value)| value.as_bytes()));
    parts.chain(request.messages.iter().map(|message| &message[..])).map(peeled).collect()
}

/// The evidence that needs no more than a search of what was sent.
pub fn plain_evidence(found: &Found, place: &Place) -> BTreeSet<Evidence> {
    let findings = [
        (Evidence::IdentifierSent, !found.identifiers.is_empty()),
        (
            Evidence::CookieSyncing,
            found.identifiers.iter().any(|kept| kept.is_foreign_to(&place.domain) && !kept.by_script),
        ),
        (Evidence::PageAddressSent, found.page_address),
        (Evidence::ReferrerSent, found.referrer),
        (Evidence::DeviceValuesSent, found.device.len() >= 2),
    ];
    findings.into_iter().filter_map(|(evidence, seen)| seen.then_some(evidence)).collect()
}

/// One request, with all that bears on it.
struct Case<'s, 'a> {
    scene: &'s Scene<'a>,
    at: usize,
    request: &'a Request,
    sender: &'s Conduct<'a>,
    /// Whether the sender is someone else's script. The page's own code does too many things at once
    /// for its calls to say anything about one request.
    is_outsiders: bool,
    found: Found<'s>,
    sent_bytes: usize,
    answer: Answer,
}

/// Weighs a request of a visit whose payloads were recorded.
pub fn weigh<'a>(scene: &Scene<'a>, markers: &Markers<'a>, at: usize, place: &Place) -> Proof<'a> {
    let request = &scene.visit.requests[at];
    if exchange::is_policy_report(request) {
        return Proof::default();
    }
    let idle = Conduct::default();
    let sender = scene.senders[at].and_then(|script| scene.conducts.get(script)).unwrap_or(&idle);
    let text = payload(request);
    let is_outsiders =
        scene.senders[at].and_then(|script| scene.place(script)).is_some_and(Place::is_outside);
    let case = Case {
        scene,
        at,
        request,
        sender,
        is_outsiders,
        found: markers.find(&text),
        sent_bytes: text.len().max(request.body.len()),
        answer: answer(scene, at, sender, is_outsiders && sender.draws()),
    };
    let mut evidence = plain_evidence(&case.found, place);
    // A widget's scripts share its session with its services on other domains, but not through pixels.
    if request.kind == Kind::Image
        && matches!(case.answer, Answer::Unused | Answer::Receipt)
        && case.found.identifiers.iter().any(|kept| kept.is_foreign_to(&place.domain))
    {
        evidence.insert(Evidence::CookieSyncing);
    }
    let is_code = matches!(request.kind, Kind::Script | Kind::Frame);
    let is_read = request.kind == Kind::Fetch
        && case.answer != Answer::Unused
        && request.response.as_ref().is_some_and(|response| response.status < 400);
    if case.answer != Answer::Shown {
        let Probes { shown, mut suppliers, is_thorough } = case.probes();
        let has_cookie = case.has_lasting_cookie();
        let is_synced = evidence.contains(&Evidence::CookieSyncing);
        if is_thorough || case.tracks(has_cookie, is_synced, !shown.is_empty() || !suppliers.is_empty()) {
            evidence.extend(shown.into_iter().chain(has_cookie.then_some(Evidence::IdentifierSent)));
            suppliers.extend(accomplices(scene, &case.found, at, place));
            return Proof { evidence, proven: true, needed: false, is_read, suppliers };
        }
    }
    Proof { evidence, needed: case.answer != Answer::Unused && !is_code, is_read, ..Proof::default() }
}

/// The fingerprints and recordings that a request carries.
#[derive(Default)]
struct Probes<'a> {
    shown: Vec<Evidence>,
    suppliers: Vec<&'a str>,
    /// A dedicated fingerprinter's result, which no answer excuses.
    is_thorough: bool,
}

impl<'a> Case<'_, 'a> {
    fn tracks(&self, has_cookie: bool, is_synced: bool, is_probed: bool) -> bool {
        let Self { found, sender, .. } = self;
        let (device, referrer) = (found.device.len(), found.referrer);
        let identified = !found.identifiers.is_empty() || has_cookie;
        let placed = found.page_address || (found.names_site && (found.title || device >= 1));
        let profiled = (referrer || device >= 3) && (identified || placed);
        let serves =
            self.is_outsiders && sender.draws() && (sender.reads_answers() || sender.reads_messages());
        // A value that we cannot read, sent beside a device value or by a script that took a profile.
        let took_profile =
            sender.collects() && (sender.kinds_of_device_value() >= 3 || sender.reads_referrer());
        let sealed = self.is_outsiders && found.random && (device >= 1 || took_profile);
        let is_plain = is_probed || is_synced;
        // A monitor posts who is where and on what, and gets its next orders in return.
        let monitors = self.is_outsiders
            && !serves
            && sender.measures_speed()
            && exchange::has_body(self.request)
            && (identified && placed && device >= 2);
        match self.answer {
            Answer::Unused if serves => {
                is_plain || profiled || (identified && placed && self.request.kind != Kind::Fetch)
            }
            Answer::Unused => is_plain || identified || placed || referrer || device >= 2 || sealed,
            Answer::Receipt => {
                let is_picture = self.request.kind == Kind::Image;
                // A look-up names the site and the language too, but does not post them.
                let describes = device >= 1 && (is_picture || exchange::has_body(self.request));
                // A few bytes of code are a pixel by another name.
                let is_pixel = (is_picture || self.request.kind == Kind::Script) && !sender.draws();
                is_plain
                    || profiled
                    || (!serves && placed && (identified || describes))
                    || (is_pixel && !found.identifiers.is_empty())
            }
            Answer::Short => is_plain || monitors || (profiled && (!serves || (referrer && device >= 2))),
            // A player or a form is told where it stands, but has no use for the size of the screen.
            Answer::Full if self.request.kind == Kind::Frame => {
                is_synced || (placed && referrer && device >= 2 && found.device.contains(&"screen"))
            }
            Answer::Full => monitors || (!serves && identified && referrer && device >= 2),
            Answer::Shown => false,
        }
    }

    /// Whether the receiver is sent, or plants, an identifier of its own that outlasts the visit.
    fn has_lasting_cookie(&self) -> bool {
        let visit = self.scene.visit;
        let is_sent = |header: &str| {
            let lasting = visit.cookies.iter().filter(|cookie| cookie::lasts(cookie, visit.started));
            lasting.map(|cookie| &cookie.value).any(|value| {
                header.contains(value) && identifier_pieces(value, visit.started).next().is_some()
            })
        };
        self.request.headers.get("cookie").is_some_and(is_sent)
            || exchange::sets_identifier(self.request, visit.started)
    }

    /// A fingerprint is mostly sent as a hash that we cannot make again, so a signature counts when a
    /// value like a hash follows it out.
    fn probes(&self) -> Probes<'a> {
        let Self { found, answer, request, .. } = self;
        let could_be_print = found.random || request.body.len() > 200;
        let is_answered = *answer == Answer::Full;
        let is_bare_report = matches!(answer, Answer::Unused | Answer::Receipt)
            && request.initiators.first().map(|script| without_query(script)) == self.scene.senders[self.at];
        let mut probes = Probes::default();
        let gatherers =
            gatherers(self.scene, self.at).into_iter().map(|(script, conduct)| (Some(script), conduct));
        for (supplier, conduct) in [(None, self.sender)].into_iter().chain(gatherers) {
            let (is_own_work, is_pages_work) =
                (supplier.is_none() && self.is_outsiders, supplier.is_none() && !self.is_outsiders);
            // A page's calls to its services carry tokens too, whatever else it has loaded.
            let is_thorough = could_be_print
                && conduct.is_fingerprinter()
                && (is_own_work || is_bare_report)
                && (!is_pages_work || *answer == Answer::Unused);
            let sends_reading = found.readings.iter().any(|api| conduct.executed.contains_key(api));
            let only_probes = is_own_work && could_be_print && !is_answered && !conduct.draws();
            let mut shown =
                if sends_reading || is_thorough || only_probes { conduct.techniques() } else { Vec::new() };
            probes.is_thorough |= is_thorough && !shown.is_empty() && !conduct.draws();
            let is_long = is_own_work && !conduct.draws() && self.sent_bytes >= 4 * RECORDING_BYTES;
            if !is_answered && conduct.records() && (found.page_text || is_long) && !is_pages_work {
                shown.push(Evidence::SessionReplay);
            }
            let called_back = supplier.is_some_and(|script| {
                request.initiators.iter().any(|caller| without_query(caller) == script)
            });
            let measured =
                (called_back && conduct.measures_speed()) || (is_thorough && found.device.len() >= 2);
            if !shown.is_empty() || (measured && *answer == Answer::Unused) {
                probes.suppliers.extend(supplier);
            }
            probes.shown.extend(shown);
        }
        if found.page_text
            && self.sent_bytes >= RECORDING_BYTES
            && matches!(answer, Answer::Unused | Answer::Receipt)
        {
            probes.shown.push(Evidence::SessionReplay);
        }
        probes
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
    linked.filter(|(_, conduct)| !conduct.draws()).collect()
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
