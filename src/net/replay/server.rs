//! The relay that a replayed visit's browser connects to: SOCKS5, then TLS if it asks, then HTTP/1.1.

use std::collections::HashSet;
use std::io;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha1::{Digest, Sha1};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use url::Url;

use super::answer::{self, Asked};
use super::capture::Capture;
use super::lookup::History;
use super::record::Record;
use crate::net::self_signed;
use crate::net::socks::{self, Relay};

/// Chromium's addresses go up to 2 MB.
const LONGEST_HEAD: u64 = 4 << 20;
const TLS_HANDSHAKE: u8 = 0x16;

/// A capture that is ready to be played, to any number of visits at once.
pub struct Replay {
    capture: Capture,
    tls: TlsAcceptor,
}

/// The relay of one visit; it stops when dropped.
pub struct Player {
    relay: Relay,
    session: Arc<Session>,
}

struct Session {
    replay: Arc<Replay>,
    history: Mutex<History>,
    lacked: Mutex<HashSet<Url>>,
}

impl Replay {
    /// The browser must accept any certificate.
    pub fn new(capture: Capture) -> Result<Self> {
        Ok(Self { capture, tls: Arc::new(self_signed()?).into() })
    }

    pub async fn play(self: &Arc<Self>) -> io::Result<Player> {
        let session =
            Arc::new(Session { replay: self.clone(), history: <_>::default(), lacked: <_>::default() });
        let serving = session.clone();
        Ok(Player { relay: Relay::start(move |browser| serving.clone().connection(browser)).await?, session })
    }
}

impl Player {
    /// The port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.relay.port()
    }

    /// Whether this address was asked for and got a stand-in, as every WebSocket does.
    pub fn lacked(&self, url: &str) -> bool {
        url.starts_with("ws")
            || Url::parse(url).is_ok_and(|url| self.session.lacked.lock().unwrap().contains(&url))
    }

    pub fn has_page(&self, url: &str) -> bool {
        let index = &self.session.replay.capture.index;
        Url::parse(url).is_ok_and(|url| index.find("GET", &url, true, &History::default()).is_some())
    }
}

impl Session {
    async fn connection(self: Arc<Self>, mut browser: TcpStream) -> Result<()> {
        let (host, port) = socks::destination(&mut browser).await?;
        socks::reply(&mut browser, true).await?;
        let mut first = [0];
        browser.peek(&mut first).await?;
        match first {
            [TLS_HANDSHAKE] => {
                let secured = self.replay.tls.accept(browser).await?;
                self.serve(secured, format!("https://{host}:{port}")).await
            }
            _ => self.serve(browser, format!("http://{host}:{port}")).await,
        }
    }

    async fn serve(
        self: Arc<Self>,
        browser: impl AsyncRead + AsyncWrite + Unpin,
        origin: String,
    ) -> Result<()> {
        let mut browser = BufReader::new(browser);
        loop {
            let asked = request(&mut browser, &origin).await?;
            let is_socket = !asked.header("sec-websocket-key").is_empty();
            let session = self.clone();
            let message =
                tokio::task::spawn_blocking(move || message(&asked, &session.answer(&asked))).await?;
            browser.write_all(&message).await?;
            browser.flush().await?;
            if is_socket {
                // The page's messages are recorded as it sends them.
                tokio::io::copy(&mut browser, &mut tokio::io::sink()).await?;
            }
        }
    }

    fn answer(&self, asked: &Asked) -> Record {
        if !asked.header("sec-websocket-key").is_empty() {
            return socket_opened(asked);
        }
        if !asked.is_preflight() {
            if let Some(record) =
                answer::recorded(&self.replay.capture, asked, &mut self.history.lock().unwrap())
            {
                return record;
            }
            self.lacked.lock().unwrap().insert(asked.url.clone());
        }
        answer::stand_in(asked)
    }
}

/// Reads the next request, and passes over its body. The end of the connection is an error.
async fn request(browser: &mut (impl AsyncBufReadExt + Unpin), origin: &str) -> Result<Asked> {
    let mut head = Vec::new();
    let mut lines = browser.take(LONGEST_HEAD);
    while lines.read_until(b'\n', &mut head).await? > 2 {}
    let mut fields = [httparse::EMPTY_HEADER; 256];
    let mut parsed = httparse::Request::new(&mut fields);
    anyhow::ensure!(parsed.parse(&head)?.is_complete(), "the browser has hung up");
    let text = |field: &httparse::Header| {
        (field.name.to_ascii_lowercase(), String::from_utf8_lossy(field.value).into())
    };
    let asked = Asked {
        method: parsed.method.context("no method")?.into(),
        url: Url::parse(&format!("{origin}{}", parsed.path.context("no path")?))?,
        headers: parsed.headers.iter().map(text).collect(),
    };
    lines.set_limit(asked.header("content-length").parse().unwrap_or(0));
    tokio::io::copy(&mut lines, &mut tokio::io::sink()).await?;
    Ok(asked)
}

/// RFC 6455, section 4.2.2.
fn socket_opened(asked: &Asked) -> Record {
    let proof =
        Sha1::digest(format!("{}258EAFA5-E914-47DA-95CA-C5AB0DC85B11", asked.header("sec-websocket-key")));
    let mut record = Record { status: 101, ..Record::default() };
    record.set("connection", "upgrade");
    record.set("upgrade", "websocket");
    record.set("sec-websocket-accept", BASE64_STANDARD.encode(proof));
    record.set(
        "sec-websocket-protocol",
        asked.header("sec-websocket-protocol").split(',').next().unwrap_or_default(),
    );
    record
}

/// Headers that HTTP/1.1 cannot carry are left out, such as HTTP/2's `:status`.
fn message(asked: &Asked, record: &Record) -> Vec<u8> {
    let mut head = format!("HTTP/1.1 {} \r\n", record.status);
    for (name, value) in &record.headers {
        let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':');
        if is_name && !value.is_empty() && !value.contains(['\r', '\n', '\0']) {
            head += &format!("{name}: {value}\r\n");
        }
    }
    let has_body = !matches!(record.status, 101 | 204 | 205) && asked.method != "HEAD";
    let body = if has_body { &record.body[..] } else { &[] };
    [head.as_bytes(), format!("content-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}
