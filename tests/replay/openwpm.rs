//! `import` of OpenWPM's databases. The tables have only the columns that are read.

use trackhound::visit::{Kind, Status};

use crate::captures::{gzip, request, run, visits};
use crate::run::{Folder, stderr};

fn database(input: &Folder, sql: &str) -> String {
    let path = input.write("crawl-data.sqlite", "");
    rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap();
    path
}

#[test]
fn visit_has_its_redirects_stacks_calls_cookies_and_aliases() {
    let (input, out) = (Folder::new("openwpm-in"), Folder::new("openwpm"));
    let path = database(
        &input,
        r#"CREATE TABLE site_visits (visit_id INTEGER PRIMARY KEY, site_url);
        INSERT INTO site_visits VALUES (7110000000000001, 'http://a.test'), (2, 'http://gone.test'), (3, 'http://a.test');
        CREATE TABLE crawl_history (visit_id INTEGER, command_status, error);
        INSERT INTO crawl_history VALUES (2, 'neterror', 'dnsNotFound'), (3, 'timeout', NULL);
        CREATE TABLE http_requests (visit_id INTEGER, event_ordinal, request_id INTEGER, url, method, resource_type, time_stamp);
        WITH r AS (VALUES (3, 9, 'https://m.a.test/hit?u=1', 'POST', 'beacon'), (1, 8, 'http://a.test/', 'GET', 'main_frame'),
            (2, 8, 'https://a.test/', 'GET', 'main_frame'))
        INSERT INTO http_requests SELECT 7110000000000001, *, '2024-04-14T11:52:56.386Z' FROM r;
        CREATE TABLE http_redirects (visit_id INTEGER, old_request_id TEXT, old_request_url, new_request_url, response_status, headers);
        INSERT INTO http_redirects VALUES (7110000000000001, 8, 'http://a.test/', 'https://a.test/', 301, '[]');
        CREATE TABLE http_responses (visit_id INTEGER, request_id INTEGER, url, response_status, headers);
        INSERT INTO http_responses VALUES (7110000000000001, 8, 'https://a.test/', 200, '[["Content-Length","900"]]');
        CREATE TABLE callstacks (visit_id INTEGER, request_id INTEGER, call_stack);
        INSERT INTO callstacks VALUES (7110000000000001, 9, 'send@https://t.test:8443/t@2.js line 2 > eval:1:1;null
null@https://a.test/:4:2;null');
        CREATE TABLE javascript (visit_id INTEGER, script_url, symbol, operation, value, arguments);
        WITH j AS (VALUES ('window.document.cookie', 'set', 'u=1', NULL), ('Storage.setItem', 'call', '', '["k","v"]'))
        INSERT INTO javascript SELECT 7110000000000001, 'https://t.test/t.js', * FROM j;
        CREATE TABLE javascript_cookies (visit_id INTEGER, record_type, name, value, host, expiry, is_session);
        WITH c AS (VALUES ('added-or-changed', 'u'), ('added-or-changed', 'probe'), ('deleted', 'probe'))
        INSERT INTO javascript_cookies SELECT 7110000000000001, *, '1', '.a.test', '2025-01-01T00:00:00.000Z', 0 FROM c;
        CREATE TABLE dns_responses (visit_id INTEGER, hostname, canonical_name);
        INSERT INTO dns_responses VALUES (7110000000000001, 'm.a.test', 'in.t.test'), (7110000000000001, 'a.test', 'a.test');"#,
    );
    let before = std::fs::read(&path).unwrap();
    run(&["import", &path, "--out", out.path()]).success();
    assert_eq!(std::fs::read(&path).unwrap(), before);
    let [visit, gone] = &visits(&out)[..] else { panic!("not two visits") };
    assert_eq!((visit.status, gone.status), (Status::Ok, Status::Dns));
    assert_eq!((visit.final_url.as_deref(), visit.started), (Some("https://a.test/"), 1_713_095_576));
    assert_eq!(visit.requests[1].redirected_from.as_deref(), Some("http://a.test/"));
    assert_eq!(request(visit, "hit").kind, Kind::Ping);
    assert_eq!(request(visit, "hit").initiators, ["https://t.test:8443/t@2.js", "https://a.test/"]);
    assert_eq!(
        format!("{:?}", visit.calls[0].apis),
        r#"{"Document.cookie=": ["u=1"], "Storage.setItem": ["k=v"]}"#
    );
    assert_eq!(
        Vec::from_iter(visit.cookies.iter().map(|cookie| (&*cookie.name, cookie.expires))),
        [("u", Some(1_735_689_600))]
    );
    assert_eq!(format!("{:?}", visit.aliases), r#"{"m.a.test": ["in.t.test"]}"#);
}

#[test]
fn compressed_database_of_2017_is_read_and_a_foreign_one_is_named() {
    let (input, out) = (Folder::new("openwpm-old-in"), Folder::new("openwpm-old"));
    let path = database(
        &input,
        "CREATE TABLE site_visits (visit_id INTEGER PRIMARY KEY, site_url);
        INSERT INTO site_visits VALUES (1, 'http://a.test');
        CREATE TABLE http_requests (visit_id INTEGER, url, method, content_policy_type, req_call_stack);
        INSERT INTO http_requests VALUES (1, 'http://a.test/', 'GET', 6, ''), (1, 'http://b.test/', 'GET', 6, ''),
            (1, 'http://t.test/p.gif', 'GET', 3, 'f@http://t.test/t.js:1:1;null');
        CREATE TABLE http_responses (visit_id INTEGER, url, response_status, location);
        INSERT INTO http_responses VALUES (1, 'http://a.test/', 302, '//b.test/'), (1, 'http://b.test/', 200, '');",
    );
    input.write("old.sqlite.gz", gzip(std::fs::read(path).unwrap()));
    database(&input, "CREATE TABLE notes (text)");
    let said = stderr(&run(&["import", input.path(), "--out", out.path()]).success());
    assert!(said.contains("crawl-data.sqlite\": it is no database of OpenWPM"), "{said}");
    let visit = &visits(&out)[0];
    assert_eq!(visit.site().as_deref(), Some("b.test"));
    assert_eq!(
        (visit.requests[2].kind, &*visit.requests[2].initiators[0]),
        (Kind::Image, "http://t.test/t.js")
    );
}
