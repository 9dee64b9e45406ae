//! What the browser is served in a replay, and that nothing gets out.

use std::io::{Cursor, Write};
use std::net::{TcpListener, UdpSocket};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use trackhound::visit::{Status, Visit};

use crate::captures::{GATHER, SCRIPT, entry, gzip, har, page, pairs, redirect, request, run, visits, with};
use crate::run::{Folder, stderr};

/// The site list comes after the captures, as `--replay PATH...` must allow.
fn crawl(name: &str, capture: (&str, &[u8]), sites: &str, options: &[&str]) -> Vec<Visit> {
    let (input, out) = (Folder::new(&format!("{name}-in")), Folder::new(name));
    let (capture, sites) = (input.write(capture.0, capture.1), input.write("sites.txt", sites));
    let crawled =
        run(&[&["crawl", "--replay", &capture, &sites, "--out", out.path()], options].concat()).success();
    assert!(!stderr(&crawled).contains("skipped"), "{}", stderr(&crawled));
    visits(&out)
}

fn says(word: &str) -> String {
    format!("navigator.sendBeacon('https://said.test/{word}')")
}

#[test]
fn nothing_reaches_a_socket_not_even_one_that_the_page_or_the_options_name() {
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (host, name_server) = (tcp.local_addr().unwrap(), udp.local_addr().unwrap().to_string());
    let body = format!(
        "<link rel=preconnect href=https://{host}><link rel=dns-prefetch href=//a.test><link rel=prefetch href=/next>
        <img src=https://{host}/picture><iframe src=/frame></iframe><a href=/more>More</a><a href=/absent>Less</a><script>
        const socket = new WebSocket('ws://{host}/socket'); socket.onopen = () => socket.send('hello');
        navigator.serviceWorker.register('/sw.js'); new Worker('/worker.js'); onpagehide = () => navigator.sendBeacon('/bye');
        const call = new RTCPeerConnection({{ iceServers: [{{ urls: 'stun:{name_server}' }},
            {{ urls: 'turn:{host}?transport=tcp', username: 'a', credential: 'b' }}] }});
        call.createDataChannel(''); call.setLocalDescription()</script>"
    );
    let at = |path: &str| format!("http://{host}/{path}");
    let capture = har([
        page(&at(""), &body),
        page(&at("more"), ""),
        entry(&at("sw.js"), SCRIPT, "fetch('/from-service-worker')"),
        entry(&at("worker.js"), SCRIPT, "fetch('/from-worker')"),
    ]);
    // Enough lacking sites to have a live crawl ask whether its network is down.
    let sites = format!("{}\na.test\nb.test\nc.test\n", at(""));
    let options = ["--pages", "1", "--dns", &name_server, "--proxy", &at("")];
    let visits = crawl("sealed", ("a.har", capture.as_bytes()), &sites, &options);
    let (good, lacking): (Vec<_>, Vec<_>) = visits.iter().partition(|visit| visit.is_good());
    for tried in ["picture", "frame", "socket", "from-service-worker", "from-worker", "bye"] {
        request(good[0], tried);
    }
    assert_eq!(request(good[0], "socket").messages, [&b"hello"[..]]);
    assert_eq!(good[0].further_pages, [at("more")]);
    assert_eq!(lacking.len(), 3);
    assert!(
        lacking
            .iter()
            .all(|visit| visit.status == Status::Failed && visit.reason.contains("the capture lacks"))
    );
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && udp.recv(&mut [0; 512]).is_err());
}

#[test]
fn har_is_served_despite_cache_busters_callbacks_codings_and_the_cache() {
    let body = "<script src=http://t.test/cached.js></script><script src=http://t.test/base64.js></script><script>
        const load = src => document.head.append(Object.assign(document.createElement('script'), { src }));
        window['cb' + 424242] = word => navigator.sendBeacon('https://said.test/' + word);
        load('http://t.test/busted.js?part=b&_=' + Date.now()); load('http://t.test/data?callback=cb424242')</script>";
    let coded = [
        ("response/content/encoding", "base64".into()),
        (
            "response/headers",
            pairs(&[
                (":status", "200"),
                ("Content-Encoding", "br"),
                ("Content-Length", "7"),
                ("Set-Cookie", "a=1"),
            ]),
        ),
    ];
    let latin = pairs(&[("Content-Type", "text/html; charset=iso-8859-1"), ("Set-Cookie", "one=1\ntwo=2")]);
    let capture = har([
        redirect("http://www.old.test/", "/home"),
        with(
            page("http://www.old.test/home", &format!("{body}<script>{}</script>", says("café"))),
            [("response/headers", latin)],
        ),
        with(entry("http://t.test/cached.js", SCRIPT, &says("cached")), [("response/status", 304.into())]),
        with(entry("http://t.test/base64.js", SCRIPT, &BASE64_STANDARD.encode(says("base64"))), coded),
        entry("http://t.test/busted.js?part=a&_=1713088376386", SCRIPT, &says("wrong")),
        entry("http://t.test/busted.js?part=b&_=1713088376387", SCRIPT, &says("busted")),
        entry("http://t.test/data?callback=cb171308", SCRIPT, "cb171308('jsonp')"),
    ]);
    let visit = &crawl("served", ("a.har.gz", &gzip(format!("\u{feff}{capture}"))), "old.test", &[])[0];
    assert_eq!(visit.final_url.as_deref(), Some("http://www.old.test/home"));
    for word in ["caf%C3%A9", "cached", "base64", "busted", "jsonp"] {
        let beacon = request(visit, &format!("said.test/{word}"));
        assert!(beacon.uncaptured && beacon.response.is_none() && beacon.failure.is_none());
    }
    assert!(["one", "two"].iter().all(|name| visit.cookies.iter().any(|cookie| cookie.name == *name)));
}

fn record(kind: &str, url: &str, fields: &str, http: &str, body: &[u8]) -> Vec<u8> {
    let block = [format!("HTTP/1.1 {http}\r\n\r\n").as_bytes(), body].concat();
    let head = format!(
        "WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Target-URI: <{url}>\r\n{fields}Content-Length: {}\r\n\r\n",
        block.len()
    );
    gzip([head.as_bytes(), &block, b"\r\n\r\n"].concat())
}

#[test]
fn wacz_is_served_with_its_codings_redirects_and_revisits() {
    let script = |name: &str, coding: &str, body: &[u8]| {
        let (url, digest) =
            (format!("https://t.test/{name}.js"), format!("WARC-Payload-Digest: sha1:{name}\r\n"));
        record(
            "response",
            &url,
            &digest,
            &format!("200 OK\r\nContent-Type: text/javascript\r\n{coding}"),
            body,
        )
    };
    let packed = gzip(says("chunked"));
    let chunked = [format!("{:x}\r\n", packed.len()).as_bytes(), &packed, b"\r\n0\r\n\r\n"].concat();
    // RFC 7932: a window of 16 bits, one stored block, and an empty last one.
    let length = (says("brotli").len() as u32 - 1) << 4 | 1 << 20;
    let brotli = [&length.to_le_bytes()[..3], says("brotli").as_bytes(), &[3]].concat();
    let tags = ["chunked", "brotli", "decoded", "moved"]
        .map(|name| format!("<script src=https://t.test/{name}.js></script>"));
    let warc = [
        record(
            "revisit",
            "https://t.test/again.js",
            "WARC-Payload-Digest: sha1:first\r\n",
            "200 OK\r\nContent-Type: text/javascript",
            b"",
        ),
        record(
            "response",
            "https://a.test/",
            "",
            "200 OK\r\nContent-Type: text/html",
            tags.concat().as_bytes(),
        ),
        record("response", "https://t.test/moved.js", "", "301 Moved\r\nLocation: again.js", b""),
        script("chunked", "Transfer-Encoding: chunked\r\nContent-Encoding: gzip", &chunked),
        script("brotli", "Content-Encoding: br", &brotli),
        script("decoded", "Transfer-Encoding: chunked\r\nContent-Encoding: br", says("decoded").as_bytes()),
        script("first", "Content-Encoding: gzip", &gzip(says("revisit"))),
    ];
    let mut wacz = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [("datapackage.json", &b"{}"[..]), ("archive/data.warc.gz", &warc.concat())] {
        wacz.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        wacz.write_all(bytes).unwrap();
    }
    let visit = &crawl("wacz", ("a.wacz", wacz.finish().unwrap().get_ref()), "a.test", &[])[0];
    for word in ["chunked", "brotli", "decoded", "revisit"] {
        request(visit, &format!("said.test/{word}"));
    }
}

#[test]
fn generate_lists_a_tracker_whose_beacons_the_captures_lack_and_never_goes_live() {
    let (input, out) = (Folder::new("replayed-in"), Folder::new("replayed"));
    let tracker = format!("{GATHER} new Image().src = 'https://in.meter.test/p.gif?' + report");
    let site = |name: &str| -> [Value; 3] {
        let tags = "<script src=https://cdn.meter.test/m.js></script><script src=https://libs.test/lazy.js></script>";
        let lazy = "document.body.append(Object.assign(new Image(), { src: 'https://pictures.test/fit?w=300&of=' + location + 'a.jpg' }))";
        [
            page(&format!("https://{name}/"), tags),
            entry("https://cdn.meter.test/m.js", SCRIPT, &tracker),
            entry("https://libs.test/lazy.js", SCRIPT, lazy),
        ]
    };
    let names = ["a.test", "b.test", "c.test"];
    let [a, b, c] = names.map(|name| input.write(name, har(site(name))));
    run(&["generate", "--out", out.path(), "--replay", &a, &b, &c, &input.write("sites", names.join("\n"))])
        .success();
    assert_eq!(out.row("scripts.csv", "url", "https://cdn.meter")["tracker"], "true");
    assert!(out.blocks("in.meter.test/p.gif?u=1"));
    assert!(!out.read("blocklist.txt").contains("pictures.test") && !out.blocks("libs.test/lazy.js"));
    assert!(stderr(&out.run("recrawl", &[]).code(1)).contains("give the same --replay"));
}

#[test]
fn capture_without_an_answer_is_refused_with_its_cause() {
    let input = Folder::new("no-answer");
    let bodiless = with(page("https://a.test/", ""), [("response/content/text", Value::Null)]);
    let cut = with(page("https://a.test/", ""), [("response/content/size", 90_000.into())]);
    input.write("headers.har", har([bodiless, cut]));
    input.write("cut.warc", "WARC/1.0\r\nWARC-Type: response\r\nContent-Length: 99999999999\r\n\r\nHTTP");
    input.write("bomb.har", zstd::encode_all(&vec![0; 16 << 20][..], 1).unwrap().repeat(4000));
    let said = stderr(&run(&["audit", "--replay", input.path(), "a.test"]).code(1));
    for cause in ["cut.warc\": it is cut off", "bomb.har\": it is no HAR", "HAR files saved with content"] {
        assert!(said.contains(cause), "{said}");
    }
    run(&["audit", "--replay", input.path()]).code(2);
}

#[test]
fn sensor_that_starts_in_a_frame_adds_no_error_to_the_page() {
    let capture = har([
        page(
            "https://a.test/",
            "<script>location.href</script><iframe src=/frame></iframe><iframe></iframe>",
        ),
        page("https://a.test/frame", "<script>location.search; missing()</script>"),
    ]);
    let visit = &crawl("frame-errors", ("a.har", capture.as_bytes()), "a.test", &[])[0];
    assert_eq!(visit.look.as_ref().unwrap().errors, ["ReferenceError: missing is not defined"]);
}
