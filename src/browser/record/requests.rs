//! Assembles requests from their events, and knows which are still waiting for an answer.

use std::collections::{HashMap, HashSet};

use tokio::time::Instant;

use super::network::{self, Answer, Progress, RawHeaders, Started};
use super::relayed::{self, Leg};
use super::scripts::{LONGEST_URL, Stack};
use super::waiting::{Patience, Waiting};
use super::{Reading, Room, Scripts, Use};
use crate::visit::{Headers, Kind, Request, Response, cut};

const MOST_REQUESTS: usize = 5000;
pub const LONGEST_BODY: usize = 256 << 10;
const LONGEST_HEADER: usize = 8 << 10;
const MOST_MESSAGES: usize = 200;
/// Request headers that say nothing about the request, with those that start with `sec-` or `:`.
const ROUTINE: [&str; 14] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "connection",
    "content-length",
    "host",
    "origin",
    "pragma",
    "priority",
    "proxy-authorization",
    "proxy-connection",
    "upgrade-insecure-requests",
    "user-agent",
];

/// What a page may have to react to.
#[derive(Clone, Copy)]
pub enum News {
    Code,
    /// Something that the page deals with on its own event loop.
    Data,
    Other,
}

/// One hop.
struct Hop {
    request: Request,
    stack: Stack,
    /// Whether the network process reports its raw headers.
    has_extra_info: bool,
    from_service_worker: bool,
    by_service_worker: bool,
    news: News,
}

impl Hop {
    fn leg(&self) -> Leg {
        // Any other failure is the network's or a rule's, which the page has met by itself.
        let is_unanswered = self.request.response.is_none()
            && matches!(self.request.failure.as_deref(), None | Some("net::ERR_FAILED" | "net::ERR_ABORTED"));
        match (self.by_service_worker, self.request.kind) {
            (true, Kind::Fetch | Kind::Other) => Leg::FromWorker,
            (false, _) if self.from_service_worker || is_unanswered => Leg::ToWorker,
            _ => Leg::Direct,
        }
    }
}

/// A request and its redirects.
#[derive(Default)]
struct Chain {
    hops: Vec<usize>,
    /// The raw headers of each hop that has them. They come from another process, in no fixed order
    /// with the other events.
    sent: Vec<Headers>,
    received: Vec<(u16, Headers)>,
    mime: String,
    body: Vec<u8>,
    /// Whether it ended while the browser held it for us, of which no event tells once its page has gone.
    is_dropped: bool,
}

#[derive(Default)]
pub struct Requests {
    hops: Vec<Hop>,
    chains: HashMap<String, Chain>,
    waiting: HashMap<String, Waiting>,
    hashes: HashMap<String, String>,
    /// Their sessions.
    pub service_workers: HashSet<String>,
    /// Whether an answer has come since the last skip, which the page may still be working on.
    pub has_answers: bool,
    /// Bytes of answers, after decompression.
    pub received: u64,
    /// The [`Requests::count`] when the consent dialog was answered.
    pub before_consent: Option<usize>,
    /// Whether we have cut the page off, so that its requests fail through no fault of the network.
    pub is_cut_off: bool,
}

impl Requests {
    /// Returns whether the body must be asked for.
    pub fn started(
        &mut self,
        session: &str,
        event: Started,
        kind: Kind,
        scripts: &mut Scripts,
        room: &mut Room,
    ) -> bool {
        let Started { request_id: id, request: sent, initiator, .. } = &event;
        let url = cut(if kind == Kind::WebSocket { &event.url } else { &sent.url }, LONGEST_URL);
        let mut stack =
            initiator.stack.as_ref().map(|trace| scripts.stack(session, trace)).unwrap_or_default();
        if stack.iter().all(Vec::is_empty) {
            stack = scripts.stack_of(initiator.url.clone().map(|url| (url, -1, -1)));
        }
        if !url.starts_with("http") && !url.starts_with("ws") {
            if matches!(kind, Kind::Script | Kind::Frame | Kind::Other)
                && room.take(Use::Addresses, url.len().min(512))
            {
                scripts.requested_by(url, &stack);
            }
            return false;
        }
        let mut redirected_from = None;
        if let Some(answer) = &event.redirect_response {
            self.answered(id, answer, event.redirect_has_extra_info, room);
            if let Some(hop) = self.last_hop(id) {
                stack.clone_from(&hop.stack);
                redirected_from = Some(hop.request.url.clone());
            }
        }
        if !room.admits(self.hops.len(), MOST_REQUESTS, "requests")
            || !room.take(Use::Addresses, url.len() + event.document_url.len())
        {
            self.waiting.remove(id);
            return false;
        }
        if let (Kind::Script, Some(from)) = (kind, &redirected_from) {
            let owner = scripts.name(url);
            scripts.owned_by(from, owner);
        }
        scripts.learn(&stack);
        let news = match kind {
            Kind::Script | Kind::Page | Kind::Frame => News::Code,
            Kind::Fetch | Kind::Ping | Kind::Image => News::Data,
            _ => News::Other,
        };
        let request = Request {
            url: url.to_owned(),
            kind,
            method: if kind == Kind::WebSocket { "GET" } else { cut(&sent.method, 32) }.to_owned(),
            document: cut(&event.document_url, LONGEST_URL).to_owned(),
            redirected_from,
            headers: telling(&sent.headers, room),
            ..Request::default()
        };
        self.chains.entry(id.clone()).or_default().hops.push(self.hops.len());
        let by_service_worker = self.service_workers.contains(session);
        self.hops.push(Hop {
            request,
            stack,
            has_extra_info: false,
            from_service_worker: false,
            by_service_worker,
            news,
        });

        self.waiting.insert(id.clone(), Waiting::new(session, &event, kind));
        sent.body().map(|body| self.body(id, body, room)).is_none()
    }

    /// What the last hop of a request is to the page.
    pub fn news(&mut self, id: &str) -> Option<News> {
        self.last_hop(id).map(|hop| hop.news)
    }

    pub fn body(&mut self, id: &str, mut body: Vec<u8>, room: &mut Room) {
        body.truncate(LONGEST_BODY);
        if let Some(chain) = self.chain(id)
            && chain.body.is_empty()
            && room.take(Use::Bodies, body.len())
        {
            chain.body = body;
        }
    }

    /// `None` unless the page may now react.
    pub fn progress(&mut self, method: &str, event: Progress, room: &mut Room) -> Option<News> {
        let id = &event.request_id;
        match method {
            "requestWillBeSentExtraInfo" | "responseReceivedExtraInfo" => {
                if let Some(chain) = self.chain(id) {
                    match event.status_code {
                        0 => chain.sent.push(telling(&event.headers, room)),
                        status => chain.received.push((status, headers(&event.headers, |_| true, room))),
                    }
                }
                return None;
            }
            "dataReceived" => {
                self.received += event.data_length;
                return None;
            }
            "responseReceived" => self.answered(id, &event.response, event.has_extra_info, room),
            "webSocketHandshakeResponseReceived" => self.answered(id, &event.response, false, room),
            "webSocketFrameSent" => {
                if let Some(waiting) = self.waiting.get_mut(id) {
                    waiting.sent();
                }
                let mut message = network::bytes(&event.response.payload_data, event.response.opcode != 1);
                message.truncate(LONGEST_BODY);
                let messages = &mut self.last_hop(id)?.request.messages;
                if room.admits(messages.len(), MOST_MESSAGES, "messages on one socket")
                    && room.take(Use::Bodies, message.len())
                {
                    messages.push(message.into());
                }
            }
            "webSocketFrameReceived" | "eventSourceMessageReceived" => {
                self.waiting.get_mut(id)?.heard().then_some(())?
            }
            "webSocketClosed" => drop(self.waiting.remove(id)?),
            "loadingFinished" => {
                self.waiting.remove(id);
                self.last_hop(id)?.request.response.as_mut()?.size = Some(event.encoded_data_length as u64);
            }
            "loadingFailed" | "webSocketFrameError" => {
                self.waiting.remove(id);
                let is_ours = self.is_cut_off && event.error_text.contains("ERR_INTERNET_DISCONNECTED");
                let request = &mut self.last_hop(id)?.request;
                request.blocked = event.error_text.contains("ERR_BLOCKED_BY_CLIENT");
                // The browser "aborts" an answer that has no body.
                if !is_ours && (request.response.is_none() || event.error_text != "net::ERR_ABORTED") {
                    request.failure = Some(cut(&event.error_text, 200).to_owned());
                }
            }
            _ => return None,
        }
        self.has_answers = true;
        self.news(id)
    }

    fn answered(&mut self, id: &str, answer: &Answer, has_extra_info: bool, room: &mut Room) {
        let Some(hop) = self.last_hop(id) else { return };
        let headers = headers(&answer.headers, |_| true, room);
        // The end of an uncacheable answer is never reported unless the page reads it.
        let unread = hop.request.kind == Kind::Fetch
            && (answer.mime_type.is_empty()
                || headers.get("cache-control").is_some_and(|how| how.contains("no-store")));
        let is_brief =
            unread || matches!(hop.request.kind, Kind::WebSocket | Kind::Ping | Kind::Media | Kind::Other);
        let size = Some(answer.encoded_data_length as u64);
        hop.request.response = Some(Response { status: answer.status, headers, size, hash: None });
        hop.has_extra_info = has_extra_info;
        hop.from_service_worker = answer.from_service_worker;

        self.chains.entry(id.to_owned()).or_default().mime.clone_from(&answer.mime_type);
        if let Some(waiting) = self.waiting.get_mut(id) {
            waiting.answered(is_brief);
        }
    }

    pub fn being_read(&mut self, url: &str, how: Reading) {
        let is_meant = |id: &str| self.get(id).is_some_and(|(request, _)| request.url == url);
        let meant: Vec<_> = self.waiting.keys().filter(|id| is_meant(id)).cloned().collect();
        // Of several answers from one address, some may stay unread, and those never end.
        let is_whole = how != Reading::Stream && meant.len() == 1;
        for id in meant {
            if let Some(hop) = self.last_hop(&id).filter(|_| how == Reading::Stored) {
                // It passes through one more process, which takes as long as code may.
                hop.news = News::Code;
            }
            self.waiting.entry(id).and_modify(|waiting| waiting.read(is_whole));
        }
    }

    /// The other process may tell of a request before the renderer does.
    fn chain(&mut self, id: &str) -> Option<&mut Chain> {
        (self.chains.contains_key(id) || self.chains.len() < 2 * MOST_REQUESTS)
            .then(|| self.chains.entry(id.to_owned()).or_default())
    }

    fn last_hop(&mut self, id: &str) -> Option<&mut Hop> {
        self.hops.get_mut(*self.chains.get(id)?.hops.last()?)
    }

    /// The last hop of a request, and the media type that the browser took its answer for.
    pub fn get(&self, id: &str) -> Option<(&Request, &str)> {
        let chain = self.chains.get(id)?;
        Some((&self.hops[*chain.hops.last()?].request, &chain.mime))
    }

    pub fn first_failure(&self) -> Option<&str> {
        self.hops.first()?.request.failure.as_deref()
    }

    pub fn count(&self) -> usize {
        self.hops.len()
    }

    /// The WebSockets, with what has been sent through them so far.
    pub fn sockets(&self) -> Vec<Request> {
        let requests = self.hops.iter().map(|hop| &hop.request);
        requests.filter(|request| request.kind == Kind::WebSocket).cloned().collect()
    }

    pub fn any_answered(&self) -> bool {
        self.hops.iter().any(|hop| hop.request.response.is_some())
    }

    pub fn dropped(&mut self, id: &str) {
        if let Some(chain) = self.chain(id) {
            chain.is_dropped = true;
        }
    }

    /// Whether each request since there were `count` has had its last answer from the server, or will get none.
    pub fn all_answered(&self, count: usize) -> bool {
        let mut later =
            self.chains.values().filter(|chain| chain.hops.last().is_some_and(|&hop| hop >= count));
        later.all(|chain| {
            chain.is_dropped || chain.received.last().is_some_and(|(status, _)| !(300..400).contains(status))
        })
    }

    /// Whether the top frame is waiting for another document.
    pub fn is_navigating(&self) -> bool {
        let mut waiting = self.waiting.keys().filter_map(|id| self.get(id));
        waiting.any(|(request, _)| request.kind == Kind::Page && request.response.is_none())
    }

    pub fn script_hash(&mut self, url: &str, hash: String) {
        if self.hashes.len() < MOST_REQUESTS {
            self.hashes.insert(url.to_owned(), hash);
        }
    }

    /// Stops waiting for the requests of a session, frame or worker that has gone or taken over.
    pub fn abandon(&mut self, owner: &str) {
        self.waiting.retain(|id, waiting| id != owner && waiting.session != owner && waiting.frame != owner);
    }

    /// Stops waiting for the requests of earlier documents: in one frame, or in all.
    pub fn replace_document(&mut self, frame: Option<&str>, loader: &str) {
        self.waiting.retain(|_, waiting| {
            waiting.loader == loader || frame.is_some_and(|frame| frame != waiting.frame)
        });
    }

    /// When we stop waiting for the last unanswered request.
    pub fn waiting_until(&self, patience: Patience) -> Option<Instant> {
        self.waiting.values().map(|waiting| waiting.until(patience)).max()
    }

    pub fn finish(mut self, scripts: &mut Scripts, room: &mut Room) -> Vec<Request> {
        for hop in self.hops.iter_mut().skip(self.before_consent.unwrap_or(usize::MAX)) {
            hop.request.after_consent = true;
        }
        for Chain { hops, sent, received, body, .. } in self.chains.into_values() {
            let (mut sent, mut received) = (sent.into_iter(), received.into_iter());
            for index in hops {
                let Hop { request, has_extra_info, .. } = &mut self.hops[index];
                // A redirect passes the body on, unless it makes the request a GET.
                if request.method != "GET"
                    && (request.redirected_from.is_none() || room.take(Use::Bodies, body.len()))
                {
                    request.body = body.clone().into();
                }
                if *has_extra_info || request.response.is_none() {
                    request.headers.extend(sent.next().unwrap_or_default().iter());
                    if let Some((status, headers)) = received.next() {
                        request
                            .response
                            .get_or_insert(Response { status, ..Response::default() })
                            .headers
                            .extend(headers.iter());
                    }
                }
            }
        }
        // A site's service worker can answer for any address with code of its own.
        let fetched: HashSet<_> = self
            .hops
            .iter()
            .filter(|hop| !hop.from_service_worker)
            .map(|hop| hop.request.url.clone())
            .collect();
        for hop in self
            .hops
            .extract_if(.., |hop| !fetched.contains(&hop.request.url) && hop.request.kind != Kind::Page)
        {
            let page = scripts.name(&hop.request.document);
            scripts.owned_by(&hop.request.url, page);
        }
        let pairs =
            relayed::pairs(&self.hops.iter().map(|hop| (hop.leg(), &hop.request)).collect::<Vec<_>>());
        // The page does not see where a script that the worker fetched for it came from in the end.
        for [hop, origin] in pairs.iter().rev().map(|pair| pair.map(|at| &self.hops[at].request)) {
            if origin.kind == Kind::Script && hop.redirected_from.is_some() {
                let owner = scripts.name(&hop.url);
                scripts.owned_by(&origin.url, owner);
            }
        }
        let finished = self.hops.into_iter().map(|Hop { mut request, stack, .. }| {
            request.initiators = scripts.credit(&stack, |api| can_start(api, request.kind), true);
            if !room.take(Use::Stacks, request.initiators.iter().map(String::len).sum()) {
                request.initiators.clear();
            }
            if let (Kind::Script, Some(response)) = (request.kind, &mut request.response) {
                response.hash = self.hashes.get(&request.url).cloned();
            }
            request
        });
        relayed::merge(&pairs, finished.collect())
    }
}

/// Whether a stand-in for `api` may only have passed on a request of this kind.
fn can_start(api: &str, kind: Kind) -> bool {
    match kind {
        Kind::Fetch => matches!(api, "Window.fetch" | "XMLHttpRequest.send"),
        Kind::Ping => api == "Navigator.sendBeacon",
        _ => ["Node.", "Element.", "HTML", "Document.write"].iter().any(|prefix| api.starts_with(prefix)),
    }
}

fn telling(raw: &RawHeaders, room: &mut Room) -> Headers {
    headers(raw, |name| !name.starts_with("sec-") && !name.starts_with(':') && !ROUTINE.contains(&name), room)
}

fn headers(raw: &RawHeaders, keep: impl Fn(&str) -> bool, room: &mut Room) -> Headers {
    let lower =
        raw.iter().map(|(name, value)| (name.to_ascii_lowercase(), cut(value, LONGEST_HEADER).to_owned()));
    lower.filter(|(name, value)| keep(name) && room.take(Use::Headers, name.len() + value.len())).collect()
}
