//! A finished `generate`, and what the tests ask of one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use assert_cmd::assert::Assert;
use trackhound::filters::Matcher;
use trackhound::visit::Kind;

use crate::support::{self, Pages, Web};

pub const SAMPLE_WEB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sample-web");

/// The sample web, run once for all the tests that only read the result.
pub static SAMPLE: LazyLock<(Web, Folder)> = LazyLock::new(|| {
    let (web, out) = (Web::serve(support::folder(SAMPLE_WEB.as_ref()).unwrap()), Folder::new("sample"));
    out.generate(&web, &sample_sites(), &[]).success();
    (web, out)
});

pub fn sample_sites() -> String {
    fs::read_to_string(format!("{SAMPLE_WEB}/sites.txt")).unwrap()
}

/// Serves at `https://HOST/t.js` an analytics script that reports to that host, and then runs `more`.
pub fn with_tracker(pages: Pages, host: &str, more: &str) -> Pages {
    let script = include_str!("../sample-web/countwell.test/v3/cw.js").replace("in.countwell.test", host);
    pages.file(&format!("https://{host}/t.js"), script + more)
}

/// Serves `site0.test` and on with these bodies, and returns their site list too.
pub fn with_sites(pages: Pages, bodies: &[&str]) -> (Web, String) {
    let pages = bodies.iter().enumerate().fold(pages, |pages, (n, body)| {
        pages
            .page(&format!("https://site{n}.test/"), format!("<title>Site {n}</title><h1>Welcome</h1>{body}"))
    });
    (Web::serve(pages), (0..bodies.len()).map(|n| format!("site{n}.test\n")).collect())
}

pub fn stdout(run: &Assert) -> String {
    String::from_utf8_lossy(&run.get_output().stdout).into()
}

pub fn stderr(run: &Assert) -> String {
    String::from_utf8_lossy(&run.get_output().stderr).into()
}

/// An output folder. It stays after the test, to be looked at, until the next run.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn new(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("list").join(name);
        if path.exists() {
            fs::remove_dir_all(&path).unwrap();
        }
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    /// A new folder with this one's `crawl.db` and nothing else.
    pub fn copy(&self, name: &str) -> Self {
        let copy = Self::new(name);
        fs::copy(self.0.join("crawl.db"), copy.0.join("crawl.db")).unwrap();
        copy
    }

    pub fn path(&self) -> &str {
        self.0.to_str().unwrap()
    }

    pub fn generate(&self, web: &Web, sites: &str, options: &[&str]) -> Assert {
        web.trackhound([&["generate", "-", "--out", self.path()], options].concat())
            .write_stdin(sites)
            .assert()
    }

    /// A command that needs no browser.
    pub fn run(&self, command: &str, options: &[&str]) -> Assert {
        support::trackhound().args([command, self.path()]).args(options).assert()
    }

    pub fn export(&self, format: &str) -> String {
        stdout(&self.run("export", &["--format", format]).success())
    }

    /// Writes a file, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        fs::write(self.0.join(name), contents).unwrap();
        format!("{}/{name}", self.path())
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap()
    }

    pub fn rows(&self, name: &str) -> Vec<BTreeMap<String, String>> {
        csv::Reader::from_path(self.0.join(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// The first row whose `column` starts with `start`.
    pub fn row(&self, name: &str, column: &str, start: &str) -> BTreeMap<String, String> {
        let row = self.rows(name).into_iter().find(|row| row[column].starts_with(start));
        row.unwrap_or_else(|| panic!("no {start} in {name}:\n{}", self.read(name)))
    }

    pub fn rules(&self) -> Vec<String> {
        self.read("blocklist.txt").lines().filter(|line| line.starts_with('|')).map(Into::into).collect()
    }

    /// Whether the list blocks `https://ADDRESS` on a site that it was not made from.
    pub fn blocks(&self, address: &str) -> bool {
        Matcher::new(self.rules()).blocks(
            &format!("https://{address}"),
            "https://new.test/",
            Kind::Image,
            "GET",
        )
    }
}
