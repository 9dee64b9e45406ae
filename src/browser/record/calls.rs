//! What the sensor reports.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use url::Url;

use super::scripts::Stack;
use super::{Room, Scripts, Use};
use crate::visit::{self, Kind, Visit, without_query};

const MOST_CALLS: usize = 50_000;
const MOST_FONTS: usize = 100;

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
    /// A timer is due sooner than we were told.
    Timer,
    /// There are too many timers to skip.
    Storm,
    /// A skip has ended: the time skipped, the time to the next timer or -1, and whether background
    /// work has started.
    Skipped(f64, f64, bool),
}

/// The browser names the document as the initiator of a font that a script has made with `FontFace`.
pub fn credit_fonts(visit: &mut Visit) {
    for calls in &visit.calls {
        let sources = calls.apis.get("FontFace.constructor").into_iter().flatten();
        let addresses =
            sources.flat_map(|source| source.split("url(").skip(1)).filter_map(|rest| rest.split(')').next());
        for address in addresses.take(MOST_FONTS) {
            for font in
                visit.requests.iter_mut().filter(|request| request.kind == Kind::Font).take(MOST_FONTS)
            {
                let named = Url::parse(&font.document)
                    .and_then(|base| base.join(address.trim_matches(['"', '\'', ' '])));
                if named.is_ok_and(|named| without_query(named.as_str()) == without_query(&font.url)) {
                    font.initiators.clone_from(&calls.stack);
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Calls {
    seen: HashSet<(&'static str, Stack, Option<String>)>,
    /// How often a script has begun to listen for scrolling or the pointer.
    pub gesture_listeners: usize,
    pub listens_for_wheel: bool,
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
        let event = match api {
            "EventTarget.addEventListener" => value.as_deref(),
            _ => api.split_once(".on").map(|(_, event)| event),
        };
        if let Some(event) = event {
            let gestures = ["scroll", "wheel", "mousemove", "mouseover", "pointermove"];
            self.gesture_listeners += usize::from(gestures.iter().any(|gesture| event.starts_with(gesture)));
            self.listens_for_wheel |= event.ends_with("wheel");
        }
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
