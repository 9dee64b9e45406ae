//! One running Chromium, set up to be shared by many visits.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Options;
use super::cdp::{BROWSER, Connection, Reply};
use super::process::Process;
use super::targets::auto_attach;

/// How long the browser may take to start, or to answer at all, before it is given up.
const PATIENCE: Duration = Duration::from_secs(30);
/// A renderer that grows past this many bytes is ended, and its visit with it.
const MOST_MEMORY: u64 = 2 << 30;
const MEMORY_CHECK: Duration = Duration::from_millis(500);

const FLAGS: &str = "--headless --no-startup-window --no-first-run --no-default-browser-check --mute-audio \
    --disable-background-networking --disable-component-update --disable-sync --disable-default-apps \
    --disable-extensions --disable-component-extensions-with-background-pages --disable-breakpad \
    --disable-crash-reporter --disable-domain-reliability --disable-client-side-phishing-detection \
    --disable-field-trial-config --password-store=basic --use-mock-keychain --disable-dev-shm-usage \
    --disable-background-timer-throttling --disable-renderer-backgrounding \
    --disable-backgrounding-occluded-windows --disable-hang-monitor --disable-smooth-scrolling \
    --v8-cache-options=none --disable-gpu --enable-unsafe-swiftshader --disable-quic --block-new-web-contents --log-level=2 \
    --force-webrtc-ip-handling-policy=disable_non_proxied_udp --webrtc-ip-handling-policy=disable_non_proxied_udp \
    --disable-blink-features=AutomationControlled --accept-lang=en-US,en \
    --blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4";

/// These only save time.
const THRIFTY: [&str; 4] = [
    // A page lives for seconds, so compiling pays only for its hottest code, and only with the quicker compiler.
    "--js-flags=--no-sparkplug,--no-turbofan,--invocation-count-for-maglev=8000,--invocation-count-for-maglev-osr=1000",
    // Nothing is painted ahead of a scroll.
    "--enable-features=ExpandCompositedCullRect:pixels/0",
    // The browser's own profile shows no page, and needs no files.
    "--incognito",
    // It would start only the GPU process, and the browser waits for it.
    "--no-unsandboxed-zygote",
];

/// An ordinary laptop's screen, in numbers rare enough to be recognised when a page sends them on.
const SCREEN: &str = "--screen-info={1728x1117 workAreaTop=38}";
pub const WINDOW: (u32, u32) = (1284, 812);

const DISABLED_FEATURES: [&str; 5] = [
    // With either of these, DevTools misses what a page sends as it is left.
    "RenderDocument,BackForwardCache",
    // A full browser would load its own interface again for every visit.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI",
    // These change or add requests.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,Prerender2,Translate,OptimizationHints,MediaRouter",
    "AutofillServerCommunication,NetworkTimeServiceQuerying,PaintHolding",
    // Its list of addresses is compiled again for every visit.
    "CacheSharingForPervasiveResources",
];

pub struct Chromium {
    pub cdp: Connection,
    /// Such as `Chrome/140.0.7339.80`.
    pub version: String,
    /// The parameters of `Network.setUserAgentOverride` that hide that it is headless.
    pub identity: Value,
    pub process: Process,
    _watchdog: JoinSet<Option<()>>,
}

impl Chromium {
    pub async fn start(program: &Path, options: &Options, resolver_flag: String) -> Result<Self> {
        let mut flags: Vec<_> = FLAGS.split(' ').chain(THRIFTY).chain([SCREEN]).map(str::to_owned).collect();
        flags.push(format!("--window-size={},{}", WINDOW.0, WINDOW.1));
        flags.push(format!("--disable-features={}", DISABLED_FEATURES.join(",")));
        flags.push(resolver_flag);
        if options.headed {
            flags.retain(|flag| !["--headless", "--block-new-web-contents", SCREEN].contains(&flag.as_str()));
        }
        flags.extend(user_agent_flag(program));
        flags.extend(options.insecure.then(|| "--ignore-certificate-errors".into()));
        flags.extend(options.no_sandbox.then(|| "--no-sandbox".into()));
        let (process, cdp) = Process::start(program, &flags, !options.no_sandbox)?;

        let about = cdp.send(BROWSER, "Browser.getVersion", json!({})).value();
        let attaching = cdp.send(BROWSER, "Target.setAutoAttach", auto_attach(true));
        let Ok(Ok(about)) = timeout(PATIENCE, about).await else {
            // Its last words may still be in the pipe.
            sleep(Duration::from_millis(100)).await;
            bail!(failed_start(program, &process.log()));
        };
        attaching.value().await?;
        let plain = |key: &str| about[key].as_str().unwrap_or_default().replace("HeadlessChrome", "Chrome");
        let version = plain("product");
        let mut watchdog = JoinSet::new();
        watchdog.spawn(end_memory_bombs(cdp.clone()));
        Ok(Self {
            cdp,
            identity: identity(&plain("userAgent"), &version),
            version,
            process,
            _watchdog: watchdog,
        })
    }

    /// Sends a command that needs no page.
    pub async fn ask(&self, method: &'static str, params: Value) -> Result<Value> {
        self.answer(self.cdp.send(BROWSER, method, params)).await
    }

    /// A browser that does not answer a command that needs no page has hung, and is ended.
    pub async fn answer(&self, reply: Reply) -> Result<Value> {
        timeout(PATIENCE, reply.value()).await.unwrap_or_else(|_| {
            self.process.kill();
            bail!("the browser stopped answering")
        })
    }
}

fn failed_start(program: &Path, log: &[String]) -> String {
    let about_sandbox = log.iter().find(|line| line.contains("sandbox") || line.contains("namespace"));
    let said = about_sandbox.or(log.last()).map_or("it gave no reason", |line| line.trim());
    let advice = if about_sandbox.is_some() {
        "Its sandbox cannot start here. Allow unprivileged user namespaces (in Docker, with a seccomp profile \
         that permits them; on Ubuntu, with an AppArmor profile for the browser), or install Debian's \
         chromium-sandbox. For sites that you trust, --no-sandbox does without it."
    } else if said.contains("Permission denied") {
        "For root, the browser runs as `nobody` so that its sandbox can start. Put it and TMPDIR where that \
         user can reach them, or run trackhound as another user. For sites that you trust, --no-sandbox runs \
         it as root."
    } else if said.contains("platform failed to initialize") {
        "It could not reach a display. For root, the browser runs as `nobody` so that its sandbox can start, \
         and a display may refuse that user: run trackhound as an ordinary one."
    } else {
        "Check that it is Chromium or Chrome, or name another with --browser."
    };
    format!("the browser {program:?} did not start: {said}. {advice}")
}

/// The requests for a service worker's script are beyond any override but this flag. Chrome on
/// Windows does not print its version, and goes without.
fn user_agent_flag(program: &Path) -> Option<String> {
    let system = match std::env::consts::OS {
        "windows" => return None,
        "macos" => "Macintosh; Intel Mac OS X 10_15_7",
        _ => "X11; Linux x86_64",
    };
    let printed = std::process::Command::new(program).arg("--version").output().ok()?.stdout;
    let major: u32 =
        String::from_utf8_lossy(&printed).split([' ', '.']).find_map(|word| word.parse().ok())?;
    Some(format!(
        "--user-agent=Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{major}.0.0.0 Safari/537.36"
    ))
}

fn identity(user_agent: &str, product: &str) -> Value {
    let full = product.rsplit('/').next().unwrap_or_default();
    let major = full.split('.').next().unwrap_or_default();
    let brands = |version: &str, other: &str| json!([{ "brand": "Chromium", "version": version }, { "brand": "Not=A?Brand", "version": other }]);
    let platform = match std::env::consts::OS {
        "macos" => "macOS",
        "windows" => "Windows",
        _ => "Linux",
    };
    json!({
        "userAgent": user_agent.replace(full, &format!("{major}.0.0.0")),
        "acceptLanguage": "en-US,en",
        "userAgentMetadata": {
            "brands": brands(major, "24"), "fullVersionList": brands(full, "24.0.0.0"), "fullVersion": full,
            "platform": platform, "platformVersion": "", "model": "", "mobile": false, "bitness": "64",
            "architecture": if std::env::consts::ARCH == "aarch64" { "arm" } else { "x86" },
        },
    })
}

/// Chromium limits a page's JavaScript heap, but not its buffers.
async fn end_memory_bombs(cdp: Connection) -> Option<()> {
    loop {
        sleep(MEMORY_CHECK).await;
        let reply = cdp.send(BROWSER, "SystemInfo.getProcessInfo", json!({})).value().await.ok()?;
        let renderers =
            reply["processInfo"].as_array()?.iter().filter(|process| process["type"] == "renderer");
        let ids: Vec<_> =
            renderers.filter_map(|process| Some(Pid::from_u32(process["id"].as_u64()? as u32))).collect();
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        let mut system = System::new().ok()?;
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&ids), true, memory);
        for process in system.processes().values().filter(|process| process.memory() > MOST_MEMORY) {
            process.kill();
        }
    }
}
