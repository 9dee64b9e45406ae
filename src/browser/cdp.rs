//! The DevTools protocol over a pair of pipes: JSON messages, each ended by a zero byte.
//!
//! Pipes leave no debugging port for a page or another user to find, and the browser exits when
//! they close, however this process ends.
//!
//! Listeners run on the reading thread. So when a reply arrives, every event before it is handled.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::sync::{Arc, LazyLock, Mutex, mpsc};

use anyhow::{Context, Result, anyhow};
use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

use super::process::schedule_in_batches;

/// The session of the browser itself.
pub const BROWSER: &str = "";

pub type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

pub struct Event<'a> {
    pub session: &'a str,
    pub method: &'a str,
    params: &'a RawValue,
}

impl Event<'_> {
    pub fn params<T: DeserializeOwned>(&self) -> Option<T> {
        parse(self.params.get()).ok()
    }
}

/// The parameters of `Target.attachedToTarget`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attached {
    pub session_id: String,
    pub target_info: Target,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub target_id: String,
    pub r#type: String,

    #[serde(default)]
    browser_context_id: String,
}

#[derive(Clone)]
pub struct Connection {
    outbox: mpsc::Sender<String>,
    routes: Arc<Mutex<Routes>>,
    open: watch::Receiver<()>,
}

#[derive(Default)]
struct Routes {
    last_id: u64,
    waiting: HashMap<u64, (String, oneshot::Sender<Result<String, String>>)>,
    /// By browser context.
    listeners: HashMap<String, Listener>,
    /// The browser context of each session.
    sessions: HashMap<String, String>,
    closed: bool,
}

/// A command that is already on its way. Drop it if the answer does not matter.
pub struct Reply(&'static str, oneshot::Receiver<Result<String, String>>);

impl Reply {
    pub async fn get<T: DeserializeOwned>(self) -> Result<T> {
        let Self(method, answer) = self;
        let answer = answer.await.with_context(|| format!("{method}: the target has gone"))?;
        parse(&answer.map_err(|error| anyhow!("{method}: {error}"))?)
            .with_context(|| format!("{method}: odd reply"))
    }

    pub async fn value(self) -> Result<Value> {
        self.get().await
    }
}

impl Connection {
    pub fn new(from_browser: PipeReader, mut to_browser: PipeWriter) -> Self {
        let (outbox, messages) = mpsc::channel::<String>();
        let (alive, open) = watch::channel(());
        let connection = Self { outbox, routes: Arc::default(), open };
        std::thread::spawn(move || {
            schedule_in_batches();
            messages.iter().try_for_each(|mut text| {
                text.extend(messages.try_iter());
                to_browser.write_all(text.as_bytes())
            })
        });
        let reading = connection.clone();
        std::thread::spawn(move || {
            schedule_in_batches();
            for message in BufReader::with_capacity(1 << 16, from_browser).split(0).map_while(Result::ok) {
                reading.receive(&String::from_utf8_lossy(&message));
            }
            let closed = Routes { closed: true, ..Routes::default() };
            let _dropped_unlocked = std::mem::replace(&mut *reading.routes.lock().unwrap(), closed);
            drop(alive);
        });
        connection
    }

    pub fn send(&self, session: &str, method: &'static str, params: Value) -> Reply {
        let (answer, reply) = oneshot::channel();
        let mut routes = self.routes.lock().unwrap();
        if !routes.closed && (session == BROWSER || routes.sessions.contains_key(session)) {
            routes.last_id += 1;
            let id = routes.last_id;
            routes.waiting.insert(id, (session.to_owned(), answer));
            let to = if session == BROWSER { String::new() } else { format!(r#""sessionId":"{session}","#) };
            // If the browser has gone, the reading thread fails every command.
            let _ = self
                .outbox
                .send(format!("{{\"id\":{id},{to}\"method\":\"{method}\",\"params\":{params}}}\0"));
        }
        Reply(method, reply)
    }

    /// Hands `listener` the events of every target in a browser context.
    pub fn listen(&self, context: &str, listener: Listener) {
        self.routes.lock().unwrap().listeners.insert(context.to_owned(), listener);
    }

    pub fn forget(&self, context: &str) {
        let mut routes = self.routes.lock().unwrap();
        let Routes { waiting, listeners, sessions, .. } = &mut *routes;
        listeners.remove(context);
        sessions.retain(|_, its_context| its_context != context);
        waiting.retain(|_, (session, _)| session == BROWSER || sessions.contains_key(session));
    }

    pub fn is_closed(&self) -> bool {
        self.routes.lock().unwrap().closed
    }

    /// Waits until the browser has gone.
    pub async fn closed(&self) {
        let _ = self.open.clone().changed().await;
    }

    fn receive(&self, text: &str) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Message<'a> {
            id: Option<u64>,
            #[serde(default)]
            session_id: &'a str,
            #[serde(default)]
            method: &'a str,
            params: Option<&'a RawValue>,
            result: Option<&'a RawValue>,
            error: Option<&'a RawValue>,
        }
        let Ok(message) = serde_json::from_str::<Message>(text) else { return };
        if let Some(id) = message.id {
            if let Some((_, answer)) = self.routes.lock().unwrap().waiting.remove(&id) {
                let text = |raw: Option<&RawValue>| raw.map(|raw| raw.get().to_owned());
                let _ =
                    answer.send(text(message.result).ok_or_else(|| text(message.error).unwrap_or_default()));
            }
        } else if let Some(params) = message.params {
            let event = Event { session: message.session_id, method: message.method, params };
            if let Some(listener) = self.route(&event) {
                listener(&event);
            }
        }
    }

    /// Keeps the table of sessions, and finds who listens for an event.
    fn route(&self, event: &Event) -> Option<Listener> {
        let mut routes = self.routes.lock().unwrap();
        let context = match event.method {
            "Target.attachedToTarget" => {
                let Attached { session_id, target_info } = event.params()?;
                let context =
                    routes.sessions.get(event.session).cloned().unwrap_or(target_info.browser_context_id);
                if !routes.listeners.contains_key(&context) {
                    drop(routes);
                    self.send(BROWSER, "Target.detachFromTarget", json!({ "sessionId": session_id }));
                    return None;
                }
                routes.sessions.insert(session_id, context.clone());
                context
            }
            "Target.detachedFromTarget" => {
                let params: Value = event.params()?;
                let gone = params["sessionId"].as_str()?;
                routes.waiting.retain(|_, (session, _)| session != gone);
                routes.sessions.remove(gone)?
            }
            _ => routes.sessions.get(event.session)?.clone(),
        };
        routes.listeners.get(&context).cloned()
    }
}

/// Parses JSON that may hold half a surrogate pair, as any string from a page may.
pub fn parse<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(?<lone>\\ud[89a-f]..)").expect("a valid pattern")
    });
    serde_json::from_str(json).or_else(|_| {
        let mend = |found: &Captures| found.name("lone").map_or(&found[0], |_| "\u{fffd}").to_owned();
        serde_json::from_str(&ESCAPES.replace_all(json, mend))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_surrogate_pair_does_not_lose_the_message() {
        let parsed: Vec<String> =
            super::parse(r#"["a\ud83dz", "\ud83d\ude00", "\\ud83d", "\udc00"]"#).unwrap();
        assert_eq!(parsed, ["a\u{fffd}z", "😀", r"\ud83d", "\u{fffd}"]);
    }
}
