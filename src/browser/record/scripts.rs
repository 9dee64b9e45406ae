//! Decides which scripts are responsible for a stack.
//!
//! A script can rename itself with a `sourceURL` comment, so the name in a stack trace is only a
//! claim. We go by script ids, and by the address that the browser loaded each from.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use serde::Deserialize;

use super::{Room, Use};
use crate::visit::{cut, fingerprint, without_fragment};

const MOST_SCRIPTS: usize = 200_000;
/// Addresses are cut to this many bytes.
pub const LONGEST_URL: usize = 32 << 10;
/// The APIs whose stand-ins also run the callbacks that they are given.
const SCHEDULERS: [&str; 4] = [
    "Window.setTimeout",
    "Window.setInterval",
    "Window.requestAnimationFrame",
    "EventTarget.addEventListener",
];
/// How the browser describes a stack whose change to the page led to a `MutationObserver`'s callback.
const CHANGES: [&str; 3] = ["childList", "attributes", "characterData"];

/// `Runtime.StackTrace`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    call_frames: Vec<Place>,
    #[serde(default)]
    description: String,
    parent: Option<Box<Trace>>,
}

/// `Debugger.Location`, and what matters of `Runtime.CallFrame`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    script_id: String,
    line_number: i32,
    #[serde(default)]
    column_number: i32,
}

/// `Debugger.scriptParsed`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parsed {
    pub script_id: String,
    #[serde(default)]
    pub embedder_name: String,
    pub hash: String,
    stack_trace: Option<Trace>,
    #[serde(default)]
    execution_context_aux_data: serde_json::Value,
}

/// An address, by the order in which it was first seen.
pub type Name = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    name: Name,
    /// Line and column; negative where the sensor saw no need for them.
    place: (i32, i32),
}

/// The running frames, innermost first; then those that scheduled them, and so on.
pub type Stack = Vec<Vec<Frame>>;

/// A function that a page put in place of the browser's.
struct StandIn {
    api: &'static str,
    name: Name,
    body: RangeInclusive<(i32, i32)>,
}

#[derive(Default)]
pub struct Scripts {
    addresses: Vec<String>,
    names: HashMap<String, Name>,
    /// The name of each piece of code, by session and script id.
    pieces: HashMap<(String, String), Name>,
    /// Who gave each text to a timer, by the text's hash.
    timer_texts: HashMap<String, Name>,
    /// When each name first ran.
    ages: HashMap<Name, usize>,
    /// Who answers for a name: the maker of a blob, or the address at the end of a redirect.
    owners: HashMap<Name, Name>,
    frame_makers: HashMap<String, Name>,
    documents: HashSet<Name>,
    stand_ins: Vec<StandIn>,
    /// A library and a script that calls it.
    relays: HashSet<(Name, Name)>,
}

impl Scripts {
    pub fn name(&mut self, address: &str) -> Name {
        let address = match address.starts_with("data:") {
            true => cut(address, 512),
            false => cut(without_fragment(address), LONGEST_URL),
        };
        self.names.get(address).copied().unwrap_or_else(|| {
            self.names.insert(address.to_owned(), self.addresses.len());
            self.addresses.push(address.to_owned());
            self.addresses.len() - 1
        })
    }

    pub fn parsed(&mut self, session: &str, script: &Parsed, room: &mut Room) {
        let id = (session.to_owned(), script.script_id.clone());
        // A session that moves to another process starts its ids again.
        self.pieces.remove(&id);
        let address = &script.embedder_name;
        let name = if address.is_empty() {
            let maker = script.stack_trace.as_ref().and_then(|trace| self.innermost(session, trace));
            maker.or(self.timer_texts.get(&script.hash).copied())
        } else if address.starts_with("about:") {
            let frame = script.execution_context_aux_data["frameId"].as_str();
            frame.and_then(|frame| self.frame_makers.get(frame).copied())
        } else {
            (self.names.contains_key(address) || room.take(Use::Addresses, address.len().min(LONGEST_URL)))
                .then(|| self.name(address))
        };
        if let Some(name) = name.filter(|_| room.admits(self.pieces.len(), MOST_SCRIPTS, "pieces of code")) {
            let age = self.ages.len();
            self.ages.entry(name).or_insert(age);
            self.pieces.insert(id, name);
        }
    }

    pub fn document(&mut self, address: &str) {
        let name = self.name(address);
        self.documents.insert(name);
    }

    pub fn is_document(&self, address: &str) -> bool {
        self.names.get(address).is_some_and(|name| self.documents.contains(name))
    }

    /// Code in a frame without an address belongs to the script that made the frame, or to its parent.
    pub fn frame_made(&mut self, frame: String, session: &str, by: Option<&Trace>, parent: &str) {
        let maker = by.and_then(|trace| self.innermost(session, trace)).unwrap_or_else(|| self.name(parent));
        self.frame_makers.insert(frame, maker);
    }

    /// The code at `address` is `owner`'s, unless it has an owner already.
    pub fn owned_by(&mut self, address: &str, owner: Name) {
        let name = self.name(address);
        self.owners.entry(name).or_insert(owner);
    }

    /// Code at a `blob:` or `data:` address belongs to whoever asks for it, unless its maker is known.
    pub fn requested_by(&mut self, address: &str, stack: &Stack) {
        if let Some(frame) = stack.iter().flatten().next() {
            self.owned_by(address, frame.name);
        }
    }

    /// Notes the code that a call has made, if any: `value` is a blob's address or a timer's text.
    pub fn made_by(&mut self, api: &str, value: &str, stack: &Stack) {
        let Some(maker) = stack.iter().flatten().next().map(|frame| frame.name) else { return };
        if api == "URL.createObjectURL" {
            let blob = self.name(value);
            self.owners.insert(blob, maker);
        } else if matches!(api, "Window.setTimeout" | "Window.setInterval") {
            self.timer_texts.insert(fingerprint(value), maker);
        }
    }

    /// `places` are those where the stand-in's own body can stop, in order.
    pub fn stand_in(&mut self, api: &'static str, session: &str, places: &[Place]) {
        let frame = |place| self.frame(session, place);
        if let (Some(first), Some(last)) = (places.first().and_then(frame), places.last().and_then(frame)) {
            self.stand_ins.push(StandIn { api, name: first.name, body: first.place..=last.place });
        }
    }

    /// Frames of unknown code, which the sensor's own is, are dropped.
    pub fn stack(&self, session: &str, trace: &Trace) -> Stack {
        let mut stack = Stack::new();
        for trace in std::iter::successors(Some(trace), |trace| trace.parent.as_deref()) {
            let frames: Vec<_> =
                trace.call_frames.iter().filter_map(|place| self.frame(session, place)).collect();
            // Changing the page does not call whoever watches it. Only a script's own observer is a scheduler.
            let observer = stack.last().and_then(|frames| frames.last()).map(|frame| frame.name);
            if CHANGES.contains(&&*trace.description) && observer != frames.first().map(|frame| frame.name) {
                break;
            }
            stack.push(frames);
        }
        stack
    }

    /// A stack from the address, line and column of its frames.
    pub fn stack_of(&mut self, frames: impl IntoIterator<Item = (String, i32, i32)>) -> Stack {
        let frames = frames
            .into_iter()
            .map(|(address, line, column)| Frame { name: self.name(&address), place: (line, column) });
        vec![frames.collect()]
    }

    fn frame(&self, session: &str, place: &Place) -> Option<Frame> {
        let &name = self.pieces.get(&(session.to_owned(), place.script_id.clone()))?;
        Some(Frame { name, place: (place.line_number, place.column_number) })
    }

    fn innermost(&self, session: &str, trace: &Trace) -> Option<Name> {
        Some(self.frame(session, trace.call_frames.first()?)?.name)
    }

    /// Learns from a stack who calls whom. If a script calls a library that was there before it,
    /// then the library calling that script is only handing a callback back.
    pub fn learn(&mut self, stack: &Stack) {
        let age =
            |name| self.ages.get(&name).filter(|_| !self.documents.contains(&name)).unwrap_or(&usize::MAX);
        for pair in stack.iter().flat_map(|frames| frames.windows(2)) {
            if age(pair[0].name) < age(pair[1].name) {
                self.relays.insert((pair[0].name, pair[1].name));
            }
        }
    }

    /// The addresses responsible for what a stack did, innermost first.
    ///
    /// `is_api` says which APIs did it. `scheduled` adds those who scheduled the running code; they
    /// count anyway if no script is running.
    pub fn credit(&self, stack: &Stack, is_api: impl Fn(&str) -> bool, scheduled: bool) -> Vec<String> {
        let (mut credited, mut handed_back) = (Vec::<&String>::new(), None);
        for (depth, frames) in stack.iter().enumerate() {
            if !scheduled && !credited.is_empty() {
                break;
            }
            let frames = self.without_stand_ins(frames, |api| depth > 0 || is_api(api));
            // A shared scheduler runs everyone's callbacks on the timer of whoever came first.
            if handed_back.is_some_and(|callback| frames.iter().all(|frame| frame.name != callback)) {
                continue;
            }
            let relayed = frames.windows(2).position(|pair| self.is_relay(pair[1].name, pair[0].name));
            handed_back = relayed.map(|last| frames[last].name);
            for frame in &frames[..relayed.map_or(frames.len(), |last| last + 1)] {
                credited.extend(self.address(frame.name).filter(|address| !credited.contains(address)));
            }
        }
        credited.into_iter().cloned().collect()
    }

    /// A call passed on by a stand-in is its caller's. Whatever else the stand-in does is its own.
    fn without_stand_ins<'a>(&self, frames: &'a [Frame], is_api: impl Fn(&str) -> bool) -> &'a [Frame] {
        let mut start = 0;
        for (depth, frame) in frames.iter().enumerate() {
            let holds =
                |stand_in: &&StandIn| stand_in.name == frame.name && stand_in.body.contains(&frame.place);
            let mut stand_ins = self.stand_ins.iter().filter(holds).peekable();
            if stand_ins.peek().is_none() {
                continue;
            }
            if !stand_ins.any(|stand_in| is_api(stand_in.api)) {
                // Another script's frames in there are those of a stand-in that this one has replaced.
                let inner = frames[start..depth].iter().rposition(|inner| inner.name != frame.name);
                return &frames[start..=inner.map_or(depth, |inner| start + inner)];
            }
            start = depth + 1;
        }
        &frames[start..]
    }

    fn is_relay(&self, outer: Name, inner: Name) -> bool {
        let schedules = |stand_in: &StandIn| stand_in.name == outer && SCHEDULERS.contains(&stand_in.api);
        outer != inner
            && (self.relays.contains(&(outer, inner))
                || !self.documents.contains(&outer) && self.stand_ins.iter().any(schedules))
    }

    fn address(&self, name: Name) -> Option<&String> {
        let chain = std::iter::successors(Some(name), |name| self.owners.get(name).copied());
        // The limit ends a chain of redirects that goes round.
        chain.take(32).last().map(|name| &self.addresses[name]).filter(|address| address.starts_with("http"))
    }
}
