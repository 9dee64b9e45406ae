//! What the sensor reports.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use url::Url;

use super::scripts::Stack;
use super::{Room, Scripts, Use};
use crate::visit::{self, Kind, Visit, without_fragment, without_query};

const MOST_CALLS: usize = 50_000;

/// One record from `instrumentation/sensor.js`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Report {
    /// The API's number, the frames if the sensor could tell them, and a value.
    Call(usize, Vec<(String, i32, i32)>, Option<String>),
    /// The page has put a function in place of this API.
    StandIn(usize),
    /// The page has made this closed shadow root.
    ClosedRoot,
    /// The page waits for the body of this address's answer, or for a message from its socket.
    Reading(String, Reading),
    /// A timer is due sooner than we were told.
    Timer,
    /// There are too many timers to skip.
    Storm,
    /// A skip has ended: the time skipped, the time to the next timer or -1, and the time to wait
    /// for background work, if any has started.
    Skipped(u64, f64, Option<u64>),
}

/// How a page reads an answer.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reading {
    /// Piece by piece.
    Stream,
    /// It can go on only once it has all.
    Whole,
    /// Whole, and into a blob, which another process keeps.
    Stored,
}

/// The APIs whose values are addresses that the browser loads later, naming only the document.
const LOADERS: [&str; 6] = [
    "FontFace.constructor",
    "Audio.constructor",
    "HTMLImageElement.src=",
    "HTMLIFrameElement.src=",
    "HTMLMediaElement.src=",
    "HTMLFormElement.action=",
];

/// Gives fonts, lazy pictures, media and forms back to the scripts that named them.
pub fn credit_late_loads(visit: &mut Visit) {
    let Some(page) = visit.final_url.as_deref().and_then(|page| Url::parse(page).ok()) else { return };
    let mut stacks = HashMap::new();
    for calls in &visit.calls {
        for value in LOADERS.iter().filter_map(|api| calls.apis.get(*api)).flatten() {
            let in_css = value.split("url(").skip(1).filter_map(|rest| rest.split(')').next());
            let addresses = in_css
                .chain([value.as_str()])
                .filter_map(|address| page.join(address.trim_matches(['"', '\'', ' '])).ok());
            stacks
                .extend(addresses.map(|address| (without_query(address.as_str()).to_owned(), &calls.stack)));
        }
    }
    for request in visit.requests.iter_mut().filter(|request| request.kind != Kind::Page) {
        let by_document =
            request.initiators.iter().all(|initiator| initiator == without_fragment(&request.document));
        if let Some(stack) = stacks.get(without_query(&request.url)).filter(|_| by_document) {
            request.initiators.clone_from(stack);
        }
    }
}

/// What a page's scripts wait for a reader to do.
#[derive(Clone, Copy, Default)]
pub struct Gestures {
    /// How often a script has begun to wait for any of it.
    pub listeners: usize,
    pub pointer: bool,
    pub wheel: bool,
    /// Whether something waits for a place on the page to come into view.
    pub observes: bool,
}

impl Gestures {
    fn note(&mut self, api: &str, value: Option<&str>) {
        let event = if api == "EventTarget.addEventListener" {
            value
        } else {
            api.split_once(".on").map(|(_, event)| event)
        };
        match event.unwrap_or(api).trim_end_matches('=') {
            "scroll" | "scrollend" => {}
            "wheel" | "mousewheel" => self.wheel = true,
            "mousemove" | "mouseover" | "pointermove" | "pointerover" => self.pointer = true,
            "IntersectionObserver.observe" => self.observes = true,
            _ => return,
        }
        self.listeners += 1;
    }
}

#[derive(Clone, Default)]
pub struct Calls {
    seen: HashSet<(&'static str, Stack, Option<String>)>,
    pub gestures: Gestures,
    pub uses_storage: bool,
}

impl Calls {
    pub fn add(
        &mut self,
        api: &'static str,
        stack: Stack,
        value: Option<String>,
        scripts: &mut Scripts,
        room: &mut Room,
    ) {
        self.gestures.note(api, value.as_deref());
        self.uses_storage |= matches!(api, "Window.localStorage" | "Window.sessionStorage");
        let size = value.as_ref().map_or(0, String::len);
        let call = (api, stack, value);
        let is_news = !self.seen.contains(&call)
            && room.admits(self.seen.len(), MOST_CALLS, "distinct calls")
            && room.take(Use::Values, size);
        if is_news {
            scripts.learn(&call.1);
            if let Some(value) = &call.2 {
                scripts.made_by(api, value, &call.1);
            }
            self.seen.insert(call);
        }
    }

    pub fn finish(self, scripts: &Scripts, room: &mut Room) -> Vec<visit::Calls> {
        let mut stacks = BTreeMap::<Vec<String>, BTreeMap<String, Vec<String>>>::new();
        for (api, stack, value) in self.seen {
            let stack = scripts.credit(&stack, |stood_for| stood_for == api, false);
            if !stack.is_empty()
                && (stacks.contains_key(&stack)
                    || room.take(Use::Stacks, stack.iter().map(String::len).sum()))
            {
                stacks.entry(stack).or_default().entry(api.to_owned()).or_default().extend(value);
            }
        }
        for values in stacks.values_mut().flat_map(BTreeMap::values_mut) {
            values.sort_unstable();
            values.dedup();
        }
        stacks.into_iter().map(|(stack, apis)| visit::Calls { stack, apis }).collect()
    }
}
