//! What the browser is told: the recorded answer made fit for this request, or a stand-in.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use url::{Position, Url};

use super::capture::Capture;
use super::lookup::{History, Listed};
use super::record::{PIXEL, Record, first_value};

/// Headers about a connection or a coding that is gone, and those that would have the browser make
/// reports or insist on certificates.
const STALE: [&str; 14] = [
    "alt-svc",
    "connection",
    "content-encoding",
    "content-length",
    "content-range",
    "expect-ct",
    "keep-alive",
    "nel",
    "public-key-pins",
    "report-to",
    "strict-transport-security",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// A request of the browser's.
pub struct Asked {
    pub method: String,
    pub url: Url,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
}

impl Asked {
    pub fn header(&self, wanted: &str) -> &str {
        first_value(&self.headers, wanted)
    }

    fn is_document(&self) -> bool {
        self.header("accept").starts_with("text/html") && !self.header("upgrade-insecure-requests").is_empty()
    }

    pub fn is_preflight(&self) -> bool {
        !self.header("access-control-request-method").is_empty()
    }
}

/// The recorded answer, if there is one.
pub fn recorded(capture: &Capture, asked: &Asked, history: &mut History) -> Option<Record> {
    // Over plain HTTP, the browser does not say whether a document is a frame's.
    let is_page =
        asked.is_document() && (history.home.is_none() || asked.header("sec-fetch-dest") == "document");
    let find = |url: &Url| capture.index.find(&asked.method, url, is_page, history);
    let listed = find(&asked.url).or_else(|| find(&twin(&asked.url).filter(|_| is_page)?))?;
    let mut record = capture.record(listed).ok()?;
    let leads_back =
        record.is_redirect() && listed.url.join(record.header("location")).as_ref() == Ok(&asked.url);
    if listed.url.origin() != asked.url.origin() {
        if leads_back {
            return None;
        }
        // A document must run at its own origin, or its cookies and its plain HTTP files would fail.
        if asked.is_document() {
            let target =
                format!("{}{}", &listed.url[..Position::BeforePath], &asked.url[Position::BeforePath..]);
            return Some(Record {
                status: 307,
                headers: vec![("location".into(), target)],
                ..Record::default()
            });
        }
    }
    history.served.insert(listed.span);
    if is_page && !record.is_redirect() {
        history.home = Some(listed.source);
    }
    rename_callback(&mut record, listed, asked);
    if !matches!(record.header("access-control-allow-origin"), "" | "*") && !asked.header("origin").is_empty()
    {
        record.set("access-control-allow-origin", asked.header("origin"));
    }
    // The size on the wire is among what a request is judged by.
    let was_packed = !matches!(record.header("content-encoding"), "" | "identity");
    record.headers.retain(|(name, _)| !STALE.contains(&name.as_str()));
    if was_packed && !record.body.is_empty() {
        let mut packer = GzEncoder::new(Vec::new(), Compression::new(2));
        record.body = packer.write_all(&record.body).and_then(|()| packer.finish()).ok()?.into();
        record.set("content-encoding", "gzip");
    }
    Some(record)
}

/// The same page with or without `www.`, since a capture seldom holds the redirect between them.
fn twin(url: &Url) -> Option<Url> {
    let (host, mut twin) = (url.domain()?, url.clone());
    twin.set_host(Some(&host.strip_prefix("www.").map_or_else(|| format!("www.{host}"), Into::into))).ok()?;
    Some(twin)
}

/// A JSONP answer calls the function that its address names, and that name is new on every load.
fn rename_callback(record: &mut Record, listed: &Listed, asked: &Asked) {
    for (name, old) in listed.url.query_pairs().filter(|(_, old)| old.len() >= 3) {
        let new = asked.url.query_pairs().find(|(other, new)| *other == name && *new != old);
        if let (Some((_, new)), Ok(text)) = (new, std::str::from_utf8(&record.body))
            && text[..text.floor_char_boundary(300)].contains(&format!("{old}("))
        {
            record.body = text.replace(&*old, &new).into_bytes().into();
        }
    }
}

/// For a preflight, and for what the capture lacks. Reports succeed, so that their sender carries on
/// and does not try again; files are not found.
pub fn stand_in(asked: &Asked) -> Record {
    let mut record = Record { status: 200, ..Record::default() };
    let is_call = match asked.header("sec-fetch-dest") {
        "" => asked.method != "GET" || !asked.header("origin").is_empty(),
        destination => destination == "empty",
    };
    if asked.header("accept").starts_with("image/") {
        record.set("content-type", "image/gif");
        record.body = PIXEL.to_vec().into();
    } else if !is_call || asked.is_document() {
        record.status = 404;
    }
    for (name, value) in [
        ("cache-control", "no-store"),
        ("cross-origin-resource-policy", "cross-origin"),
        ("access-control-allow-credentials", "true"),
        ("access-control-allow-origin", asked.header("origin")),
        ("access-control-allow-methods", asked.header("access-control-request-method")),
        ("access-control-allow-headers", asked.header("access-control-request-headers")),
    ] {
        record.set(name, value);
    }
    record
}
