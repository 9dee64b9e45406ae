//! Recording with real Chromium, on a web on loopback.

use std::fs;
use std::path::Path;

use crate::made::write;
use crate::support::{Pages, Web};
use crate::{complaint, json, numbers, text, traffic};

const TRACKER_BYTES: usize = 60_000;

/// Three sites whose own pages are alike, each with a tracker of another size.
fn web() -> Web {
    let site = |pages: Pages, site: usize| {
        let tracker = format!("https://t{site}.tracker.test/t.js");
        let html =
            format!("<h1>Site</h1><a href=/one>One</a> <a href=/two>Two</a><script src={tracker}></script>");
        let pages = ["", "one", "two"]
            .iter()
            .fold(pages, |pages, path| pages.page(&format!("https://s{site}.test/{path}"), &html));
        pages.file(&tracker, " ".repeat(site * TRACKER_BYTES))
    };
    Web::serve((1..=3).fold(Pages::new(), site))
}

fn record(web: &Web, folder: &Path, sites: &str, options: &str) -> assert_cmd::assert::Assert {
    let arguments = ["traffic", "record", "-"].into_iter().chain(options.split(' '));
    web.trackhound(arguments).current_dir(folder).write_stdin(sites).assert()
}

/// The incoming bytes of each trace.
fn incoming(folder: &Path, set: &str) -> Vec<usize> {
    let csv = text(traffic(folder, &format!("extract {set} --layer tls")));
    csv.lines().skip(1).map(|row| row.split(',').nth(5).unwrap().parse().unwrap()).collect()
}

#[test]
fn list_that_blocks_what_set_pages_apart_shows_in_their_traces() {
    let (web, folder) = (web(), tempfile::tempdir().unwrap());
    let (folder, sites) = (folder.path(), "s1.test\ns2.test\ns3.test");
    write(
        folder.join("list.txt"),
        "0.0.0.0 t1.tracker.test\n0.0.0.0 t2.tracker.test\n0.0.0.0 t3.tracker.test\n",
    );
    record(&web, folder, sites, "--out blocked --loads 3 --blocklist list.txt").success();
    assert!(!web.saw("https://t1.tracker.test"));
    record(&web, folder, sites, "--out open --loads 3").success();
    let trackers = |set| incoming(folder, set).iter().map(|bytes| bytes / TRACKER_BYTES).collect::<Vec<_>>();
    assert_eq!((trackers("open"), trackers("blocked")), (vec![1, 1, 1, 2, 2, 2, 3, 3, 3], vec![0; 9]));

    let result = json(folder, "evaluate open --against blocked");
    assert_eq!((&result["accuracy"], &result["against"]["traces"]), (&1.0.into(), &9.into()));
    assert!(
        text(traffic(folder, "extract open --features t")).contains("ip.connections_to_host.t2.tracker.test")
    );
    let refused = record(&web, folder, sites, "--out open --blocklist list.txt").code(1);
    assert!(String::from_utf8_lossy(&refused.get_output().stderr).contains("another --blocklist"));
}

#[test]
fn further_pages_and_a_background_serve_the_website_experiments_and_a_rerun_loads_only_what_is_missing() {
    let (web, folder) = (web(), tempfile::tempdir().unwrap());
    let (folder, sites, options) =
        (folder.path(), "s1.test\ns3.test", "--loads 2 --pages 2 --background others.txt");
    write(folder.join("others.txt"), "s2.test\ns2.test/one\ndead.invalid\n");
    assert!(text(record(&web, folder, sites, options)).contains("14 traces, with 6 monitored pages"));

    let designs = json(folder, "evaluate traces --experiment websites --scenario httpx --features t");
    assert_eq!(numbers(&designs["websites"], "accuracy")[3..], [1.0; 4]);
    let open = json(folder, "evaluate traces --experiment one-site --backgrounds 2");
    assert_eq!(numbers(&open["backgrounds"][0]["targets"], "recall"), [1.0, 1.0]);

    fs::remove_file(folder.join("traces/s1.test/index/1.pcap")).unwrap();
    let before = web.seen().len();
    assert!(text(record(&web, folder, sites, options)).contains("14 traces"));
    let pages: Vec<_> = web.seen()[before..]
        .iter()
        .map(|seen| seen.url.clone())
        .filter(|url| url.starts_with("https://s"))
        .collect();
    assert_eq!(pages, ["https://s1.test/"]);
}

#[test]
fn without_a_proxy_the_real_address_is_kept_and_plain_text_is_not() {
    let (runtime, folder) = (tokio::runtime::Runtime::new().unwrap(), tempfile::tempdir().unwrap());
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    write(folder.path().join("sites.txt"), format!("http://{}/", listener.local_addr().unwrap()));
    let router = axum::Router::new().fallback(|| async { axum::response::Html("<h1>Plain words</h1>") });
    runtime.spawn(axum::serve(listener, router).into_future());
    traffic(&folder, "record sites.txt --loads 2").success();

    let csv = text(traffic(&folder, "extract traces --features t"));
    assert!(csv.contains("ip.connections_to_address.127.0.0.1,ip.connections_to_host.127.0.0.1\n"), "{csv}");
    let capture =
        fs::read(folder.path().join(csv.lines().nth(1).unwrap().split(',').next().unwrap())).unwrap();
    let capture = String::from_utf8_lossy(&capture);
    assert!(
        capture.contains("GET / HTTP") && !capture.contains("User-Agent") && !capture.contains("Plain words")
    );
    assert!(complaint(&folder, "record sites.txt --out .", 1).contains("holds other files"));
}
