use proptest::prelude::*;

use super::*;

fn list(bytes: impl AsRef<[u8]>) -> Result<SiteList> {
    parse(&Sheet::from_bytes(bytes.as_ref())?)
}

#[test]
fn addresses_are_written_in_one_way() {
    for (typed, written) in [
        ("Example.COM./", "example.com"),
        ("HTTP://Example.com", "http://example.com/"),
        ("bücher.de/Neu?a=1", "xn--bcher-kva.de/Neu?a=1"),
        ("пример.рф", "xn--e1afmkfd.xn--p1ai"),
        ("localhost:8080", "localhost:8080"),
        ("192.0.2.7:81/a", "192.0.2.7:81/a"),
        ("[2001:db8::1]", "[2001:db8::1]"),
        ("http://intranet", "http://intranet/"),
        ("a.test/?to=https://b.test/@me", "a.test/?to=https://b.test/@me"),
    ] {
        assert_eq!(entry(typed).as_deref(), Ok(written));
    }
}

#[test]
fn other_text_is_no_site() {
    for text in
        ["domain", "1.5", "12", "2026-01-02", "1.2.2026", "e.g.", "a b.com", "*.a.com", "a..com", "/a.com"]
    {
        assert_eq!(entry(text), Err(NoSite::NotAnAddress), "{text}");
    }
    for text in ["htps://a.com", "ftp://a.com", "file:///etc/passwd", "javascript:alert(1)", "mailto:a@b.com"]
    {
        assert_eq!(entry(text), Err(NoSite::UnknownScheme), "{text}");
    }
    for text in ["me@a.com", "https://me:secret@a.com/"] {
        assert_eq!(entry(text), Err(NoSite::Login), "{text}");
    }
}

#[test]
fn every_layout_gives_the_same_sites_without_a_warning() {
    for text in [
        "a.com\nb.org",
        "# mine\n\n a.com # first, and best\nb.org\nA.com/\nhttps://a.com\n",
        "1,a.com\r\n2,b.org\r\n",
        "1,a.com\nb.org\n",
        "#N/A,a.com\n2,b.org\n",
        "1. a.com\n2. b.org\n",
        "a.com Shop\nb.org News of the day\n",
        "a.com, b.org",
        "a.com b.org",
        "a.com,\nb.org\n",
        "My sites, 2026\n\nName;Web site;Visits\nAmazon.com;a.com;1,5\nB.net;b.org;2,5\n",
        "sep=;\nrank;url\n1;a.com\n2;b.org\n",
        "contact\tURL\nme@a.com\ta.com\nyou@b.org\tb.org\n",
        "IP address|Domain\n192.0.2.1|a.com\n192.0.2.2|b.org\n",
        "Websites\n\"a.com\"\n\"b.org\"\n",
    ] {
        let expected = SiteList { entries: vec!["a.com".into(), "b.org".into()], skipped: vec![] };
        assert_eq!(list(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn separator_within_an_address_stays_in_it() {
    let sites = ["https://a.com/map?at=52.5,13.4", "b.org/x;y,z"];
    assert_eq!(list(sites.join("\n")).unwrap().entries, sites);
}

#[test]
fn line_without_a_site_is_reported_with_its_number() {
    let list = list("rank,domain\n1,a.com\n\n2,htps://b.org\n3,\n4,c.net\n").unwrap();
    assert_eq!(list.entries, ["a.com", "c.net"]);
    let skipped: Vec<_> =
        list.skipped.iter().map(|skipped| (skipped.line, &*skipped.text, skipped.why)).collect();
    assert_eq!(skipped, [(4, "2,htps://b.org", NoSite::UnknownScheme), (5, "3,", NoSite::Empty)]);
}

#[test]
fn list_without_a_site_is_an_error_that_says_why() {
    for (text, cause) in
        [("", "no site"), ("# a.com", "no site"), ("htps://a.com", "scheme"), ("PK\x03\0", "not text")]
    {
        let error = list(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn list_past_the_limit_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((LIMIT_MB << 20) + 1).unwrap();
    assert!(format!("{:#}", read(file.path()).unwrap_err()).contains("limit of 64 MB"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_export_of_a_table_gives_its_column_of_sites(
        sites in prop::collection::btree_set("[a-z]{1,8}\\.(com|co\\.uk|test)(/[a-z]{1,4})?", 1..12),
        note in "[A-Z][a-z ,;]{0,12}",
        separator in prop::sample::select(b",;\t|".to_vec()),
        column in 0..3usize,
        (title, utf16) in any::<(bool, bool)>(),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(vec![]);
        if title {
            writer.write_record(["Sites to check this week"]).unwrap();
        }
        let rows = sites.iter().map(|site| [site, "17", &note]);
        for mut row in [["Domain", "Rank", "Note"]].into_iter().chain(rows) {
            row.rotate_right(column);
            writer.write_record(row).unwrap();
        }
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let read = list(if utf16 { wide } else { text.into_bytes() }).unwrap();
        prop_assert_eq!(read, SiteList { entries: sites.into_iter().collect(), skipped: vec![] });
    }

    #[test]
    fn entries_of_any_text_are_ascii_and_read_back_as_themselves(
        text in "((https?://)?[a-cü1]{1,3}\\.(de|1)|[ ,;\t\n\"#/:@.?]|url){0,24}",
    ) {
        for site in list(&text).map(|list| list.entries).unwrap_or_default() {
            prop_assert!(site.is_ascii());
            prop_assert_eq!(entry(&site), Ok(site));
        }
    }
}
