//! Finds Chromium on this machine.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The headless shell comes first, since it needs about half the CPU time of a full browser.
const NAMES: [&str; 9] = [
    "chromium-headless-shell",
    "chrome-headless-shell",
    "headless_shell",
    "/usr/lib64/chromium-browser/headless_shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
];

const PLACES: [&str; 4] =
    ["/usr/bin/chromium", "/usr/lib/chromium/chromium", "/opt/google/chrome/chrome", "/snap/bin/chromium"];

/// Under `/` and the home folder on macOS, and under the program folders on Windows.
const INSTALLED: [&str; 5] = [
    "Applications/Chromium.app/Contents/MacOS/Chromium",
    "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"Chromium\Application\chrome.exe",
    r"Google\Chrome\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
];

const ADVICE: &str = "install it (Debian: `apt install chromium-headless-shell`; Fedora: `dnf install \
    chromium-headless`; macOS: `brew install --cask google-chrome`; Windows: `winget install Google.Chrome`), \
    or give its path with --browser";

/// The browser that the user named, or else the best one installed.
pub fn browser(named: Option<&Path>, headed: bool) -> Result<PathBuf> {
    if let Some(named) = named {
        return which::which(named)
            .ok()
            .with_context(|| format!("there is no browser at {named:?}; {ADVICE}"));
    }
    let roots = ["HOME", "ProgramFiles", "ProgramFiles(x86)", "LocalAppData"]
        .into_iter()
        .filter_map(std::env::var_os);
    let installed =
        roots.chain(["/".into()]).flat_map(|root| INSTALLED.map(|path| Path::new(&root).join(path)));
    (NAMES.into_iter().chain(PLACES).map(PathBuf::from).chain(installed))
        .filter(|candidate| !headed || !candidate.to_string_lossy().contains("headless"))
        .find_map(|candidate| which::which(candidate).ok())
        .with_context(|| format!("cannot find Chromium or Chrome; {ADVICE}"))
}
