//! The page frame and its tables, in real Chromium.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use trackhound::render::{Cell, Html, Page, Table};

/// The title that the page has after a reader has done what `reader.js` does.
fn title_after_reading(page: &str) -> String {
    let reader = include_str!("reader.js").replace('\r', "");
    // The policy stays in force, and is only told of one more script.
    let allowed = format!("script-src 'sha256-{}' ", BASE64_STANDARD.encode(Sha256::digest(&reader)));
    let page = page
        .replacen("script-src ", &allowed, 1)
        .replace("</body>", &format!("<script>{reader}</script></body>"));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("page.html");
    std::fs::write(&file, page).unwrap();

    let browser = ["chromium-headless-shell", "chrome-headless-shell", "chromium", "google-chrome"];
    let browser =
        browser.into_iter().find_map(|name| which::which(name).ok()).expect("Chromium is installed");
    let run = assert_cmd::Command::new(browser)
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--window-size=390,800", "--dump-dom"])
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(url::Url::from_file_path(&file).unwrap().as_str())
        .timeout(std::time::Duration::from_secs(120))
        .assert();
    crate::stdout(run).split("title>").nth(1).unwrap().trim_end_matches("</").to_owned()
}

#[test]
fn table_of_ten_thousand_rows_is_paged_sorted_searched_and_opened() {
    let mut table = Table::new(["url", "size"]);
    for row in 0..10_000 {
        let url = format!("https://site{row}.test/{}", "long".repeat(30));
        table
            .push([Cell::code(url), (row * 7 % 10_000).into()])
            .detail(Html::paragraph(format!("Secret-{row}.")));
    }
    let intruder = Html::trusted("<script>window.intruded = true</script>");
    let title = title_after_reading(&Page::new("Test").section("Sites", table.html() + intruder).render());
    let expected = [
        "at first: 50 rows from 0",
        "more: 200 rows from 0",
        "sorted: 200 rows from 9,999",
        "reversed: 200 rows from 0",
        "searched: 1 rows from 8,638",
        "1 matching row",
        "detail shown: false then true",
        "wider than the phone: false",
        "foreign script ran: false",
    ];
    assert_eq!(title.split("; ").collect::<Vec<_>>(), expected);
}
