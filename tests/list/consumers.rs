//! The exports, in the programs that they are for. All of them run on loopback and ask no other server.

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::run::{Folder, SAMPLE, stderr, stdout};
use crate::support::{Pages, Web};

/// Other accounts, versions and values than the crawl saw.
const TRACKING: [&str; 6] = [
    "script:https://countwell.test/v4/cw.js",
    "ping:https://in.countwell.test/collect",
    "script:https://sureprint.test/agent.js?v=2",
    "script:https://opencdn.test/lib/footfall@2.0.0/footfall.js",
    "image:https://px.adlantern.test/p?account=1",
    "image:https://sync.bidmatch.test/match?partner=other",
];
const HARMLESS: [&str; 7] = [
    "script:https://opencdn.test/lib/lightbox@2.1.0/lightbox.js",
    "script:https://opencdn.test/lib/unseen@1.0.0/unseen.js",
    "script:https://skycast.test/widget.js",
    "xhr:https://api.skycast.test/v2/forecast?place=a&units=b",
    "font:https://glyphworks.test/f/stars.woff?v=2&subset=symbols",
    "image:https://dailyvista.test/photos/a8f3k2j9.svg?w=960&h=260",
    "main_frame:https://countwell.test/pricing",
];
const NO_SUCH_NAME: u8 = 3;

fn url(request: &str) -> &str {
    request.split_once(':').unwrap().1
}

#[test]
fn ghosterys_engine_stops_the_trackers_and_nothing_else() {
    let mut node = assert_cmd::Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/list/ghostery.mjs"))
        .arg(SAMPLE.1.0.join("blocklist.txt"));
    let blocked = stdout(&node.args(TRACKING).args(HARMLESS).assert().success());
    assert_eq!(blocked.lines().collect::<Vec<_>>(), TRACKING, "{:#?}", SAMPLE.1.rules());
}

#[test]
fn safari_expressions_match_the_trackers_and_nothing_else() {
    let rules: Vec<Value> = serde_json::from_str(&SAMPLE.1.export("safari")).unwrap();
    let filters =
        regex::RegexSet::new(rules.iter().map(|rule| rule["trigger"]["url-filter"].as_str().unwrap()))
            .unwrap();
    assert!(filters.patterns().iter().all(|filter| !filter.contains(['|', '{'])), "Safari reads neither");
    assert!(rules.iter().all(|rule| rule["trigger"]["load-type"] == json!(["third-party"])));
    assert!(TRACKING.iter().all(|request| filters.is_match(url(request))));
    assert!(!HARMLESS[..6].iter().any(|request| filters.is_match(url(request))));
}

#[test]
fn safari_export_without_rules_is_not_the_empty_list_that_webkit_refuses() {
    let (mut written, list) = (Vec::new(), trackhound::blocklist::List::default());
    trackhound::blocklist::export(&list, trackhound::blocklist::Format::Safari, None, &mut written).unwrap();
    let rules: Value = serde_json::from_slice(&written).unwrap();
    assert_eq!(rules[0]["action"]["type"], "ignore-previous-rules");
}

#[test]
fn limit_keeps_the_most_useful_rules_and_says_what_it_left_out() {
    let run = SAMPLE.1.run("export", &["--format", "csv", "--limit", "1"]).success();
    assert_eq!(
        stdout(&run).lines().skip(1).map(|row| row.split(',').next().unwrap()).collect::<Vec<_>>(),
        SAMPLE.1.rules()[..1]
    );
    assert!(stderr(&run).contains(&format!("left out: the {} rules", SAMPLE.1.rules().len() - 1)));
}

/// Ends the process with the test.
struct Running(Child);

impl Running {
    fn start(program: &str, args: &[String]) -> Self {
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let log = File::options()
            .create(true)
            .append(true)
            .open(concat!(env!("CARGO_TARGET_TMPDIR"), "/list/consumers.log"))
            .unwrap();
        let child = Command::new(program).env("PATH", path).args(args).stderr(log).spawn();
        Self(
            child.unwrap_or_else(|error| panic!("cannot run {program}, which `make test` installs: {error}")),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// Waits for an event, for far longer than it can take.
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    for _ in 0..900 {
        if let Some(result) = attempt() {
            return result;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("it never happened; see list/consumers.log in the target's tmp folder")
}

#[test]
fn chromium_enforces_the_exported_ruleset() {
    let extension = Folder::new("extension");
    extension.write("rules.json", SAMPLE.1.export("dnr"));
    let ruleset = json!({ "rule_resources": [{ "id": "list", "enabled": true, "path": "rules.json" }] });
    let manifest = json!({
        "manifest_version": 3, "name": "list", "version": "1", "background": { "service_worker": "open.js" },
        "permissions": ["declarativeNetRequest"], "declarative_net_request": ruleset,
    });
    extension.write("manifest.json", manifest.to_string());
    // A page named on the command line can hang while the extension loads.
    extension.write(
        "open.js",
        "chrome.runtime.onInstalled.addListener(() => chrome.tabs.create({ url: 'https://new.test/' }))",
    );
    let addresses =
        json!(TRACKING.iter().chain(&HARMLESS[..6]).map(|request| url(request)).collect::<Vec<_>>());
    // The page reloads until the extension is at work, tries each address, and follows a link.
    let page = format!(
        "<script type=module>const load = (url) => fetch(url, {{ mode: 'no-cors' }}).then(() => true, () => false);
        if (await load('https://in.countwell.test/loading')) location.reload();
        else Promise.all({addresses}.map(load)).then(() => (location = '{}'));</script>",
        url(HARMLESS[6])
    );
    let web = Web::serve(Pages::new().page("https://new.test/", page));
    let profile = tempfile::tempdir().unwrap();
    let flags = "--headless --no-sandbox --ignore-certificate-errors --disable-background-networking --disable-component-update \
                 --disable-features=DisableLoadExtensionCommandLineSwitch --remote-debugging-port=0 --password-store=basic";
    let mut args: Vec<_> = flags.split_whitespace().map(String::from).collect();
    args.push(format!("--proxy-server={}", web.proxy()));
    args.push(format!("--user-data-dir={}", profile.path().display()));
    args.push(format!("--load-extension={}", extension.path()));
    let _chromium = Running::start("chromium", &args);

    eventually(|| web.saw(url(HARMLESS[6])).then_some(()));
    assert_eq!(HARMLESS.map(|request| web.saw(url(request))), [true; 7]);
    assert_eq!(TRACKING.map(|request| web.saw(url(request))), [false; 6]);
}

/// DNS servers take a port for both UDP and TCP. These lie below the ones that the system hands to
/// the browsers of other tests.
fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let first = 20_000 + (std::process::id() % 1000) as u16 * 10;
    let mut ports =
        std::iter::repeat_with(|| (Ipv4Addr::LOCALHOST, first + NEXT.fetch_add(1, Ordering::Relaxed)));
    ports.find(|port| UdpSocket::bind(port).is_ok() && TcpListener::bind(port).is_ok()).unwrap().1
}

/// The response code and the last four bytes, which are the address if there is one.
fn resolve(port: u16, name: &str) -> (u8, [u8; 4]) {
    let labels = name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
    let query: Vec<_> =
        [0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0].into_iter().chain(labels).chain([0, 0, 1, 0, 1]).collect();
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    socket.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
    let mut answer = [0; 512];
    let length = eventually(|| {
        socket.send_to(&query, (Ipv4Addr::LOCALHOST, port)).and_then(|_| socket.recv(&mut answer)).ok()
    });
    (answer[3] & 15, answer[length - 4..length].try_into().unwrap())
}

fn dnsmasq(options: &[String]) -> (Running, u16) {
    let port = free_port();
    let fixed = format!(
        "--no-daemon --no-resolv --no-hosts --bind-interfaces --listen-address=127.0.0.1 --port={port}"
    );
    let args: Vec<_> = fixed.split(' ').map(String::from).chain(options.iter().cloned()).collect();
    (Running::start("dnsmasq", &args), port)
}

#[test]
fn dnsmasq_and_unbound_refuse_trackers_and_resolve_the_rest() {
    let files = Folder::new("dns");
    let export = |format| files.write(format, SAMPLE.1.export(format));
    let nothing = format!("--conf-file={}", files.write("empty", ""));
    let (_upstream, upstream) = dnsmasq(&[nothing.clone(), "--address=/test/192.0.2.1".into()]);
    let forward = format!("--server=127.0.0.1#{upstream}");
    let unbound = |name: &str, list: String| {
        let port = free_port();
        let config = format!(
            "server:\n interface: 127.0.0.1@{port}\n username: \"\"\n chroot: \"\"\n pidfile: \"\"\n use-syslog: no\n \
             do-ip6: no\n do-not-query-localhost: no\n local-zone: \"test.\" nodefault\n module-config: \"respip iterator\"\n\
             forward-zone:\n name: \".\"\n forward-addr: 127.0.0.1@{upstream}\n{list}\n"
        );
        (Running::start("unbound", &["-d".into(), "-c".into(), files.write(name, config)]), port)
    };
    let servers = [
        ("dnsmasq", dnsmasq(&[forward.clone(), format!("--conf-file={}", export("dnsmasq"))])),
        ("hosts", dnsmasq(&[forward, nothing, format!("--addn-hosts={}", export("hosts"))])),
        ("unbound", unbound("a.conf", format!("include: \"{}\"", export("unbound")))),
        ("rpz", unbound("b.conf", format!("rpz:\n name: list.rpz\n zonefile: \"{}\"", export("rpz")))),
    ];
    for (format, (_, port)) in &servers {
        for host in ["in.countwell.test", "sync.bidmatch.test"] {
            let (code, address) = resolve(*port, host);
            assert!(
                if *format == "hosts" { address == [0; 4] } else { code == NO_SUCH_NAME },
                "{host} in {format}"
            );
        }
        for host in ["opencdn.test", "api.skycast.test", "far-trails.test"] {
            assert_eq!(resolve(*port, host), (0, [192, 0, 2, 1]), "{host} in {format}");
        }
    }
}
