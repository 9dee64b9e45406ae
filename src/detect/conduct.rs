//! What a script's API calls amount to on one visit.
//!
//! Nothing here proves tracking, since reading a value and sending nothing harms no one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::Evidence;
use super::cookie::CookieLine;
use super::traits::{Trait, Traits};
use crate::visit::{Visit, without_query};

/// APIs that both our crawler and the collector watch, by the trait they show.
const GROUPS: [(Trait, &str); 14] = [
    (Trait::ReadsCookies, "Document.cookie CookieStore.get CookieStore.getAll"),
    (Trait::WritesCookies, "Document.cookie= CookieStore.set"),
    (Trait::UsesStorage, "Window.localStorage Window.sessionStorage Window.indexedDB"),
    (Trait::ReadsAgent, "Navigator.userAgent Navigator.platform NavigatorUAData.getHighEntropyValues"),
    (Trait::ReadsScreen, "Screen.width Screen.height Screen.availWidth Screen.availHeight Screen.colorDepth"),
    (Trait::ReadsWindow, "Window.innerWidth Window.innerHeight Window.outerWidth"),
    (Trait::ReadsLanguage, "Navigator.language Navigator.languages"),
    (Trait::ReadsZone, "Date.getTimezoneOffset DateTimeFormat.resolvedOptions"),
    (Trait::ReadsPlugins, "Navigator.plugins Navigator.mimeTypes Navigator.javaEnabled"),
    (
        Trait::ReadsHardware,
        "Navigator.hardwareConcurrency Navigator.deviceMemory Navigator.connection Navigator.getBattery",
    ),
    (Trait::ReadsPrivacy, "Navigator.doNotTrack Navigator.cookieEnabled Navigator.webdriver"),
    (Trait::ReadsTiming, "PerformanceTiming.navigationStart Performance.memory"),
    (
        Trait::ReadsGraphics,
        "HTMLCanvasElement.toDataURL WebGLRenderingContext.getParameter AudioBuffer.getChannelData",
    ),
    (Trait::ReadsMedia, "HTMLMediaElement.canPlayType MediaSource.isTypeSupported"),
];
const DEVICE: [Trait; 7] = [
    Trait::ReadsAgent,
    Trait::ReadsScreen,
    Trait::ReadsLanguage,
    Trait::ReadsZone,
    Trait::ReadsPlugins,
    Trait::ReadsHardware,
    Trait::ReadsGraphics,
];

/// What an SDK reads and a library for making requests has no use for.
const COLLECTING: &str = "Document.referrer Document.title Document.cookie= Window.localStorage \
    Window.sessionStorage Screen.width Navigator.language Navigator.languages \
    PerformanceObserver.observe Performance.getEntriesByType";
const READING_ANSWERS: &str = "Response.json Response.text Response.blob Response.arrayBuffer Response.body \
    Response.bytes Response.formData \
    XMLHttpRequest.response XMLHttpRequest.responseText XMLHttpRequest.responseXML EventSource.constructor";
const DRAWING: &str = "Node.textContent= Element.innerHTML= HTMLElement.innerText= Element.insertAdjacentHTML \
    Element.insertAdjacentText ShadowRoot.innerHTML= Document.createTextNode HTMLMediaElement.play";
const FONTS_OF_A_PROBE: usize = 15;

/// One script's calls.
#[derive(Default)]
pub struct Conduct<'a> {
    /// APIs that its own code called, with the values that passed through them.
    pub executed: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// APIs of which it was the outermost caller.
    pub caused: BTreeSet<&'a str>,
    /// The scripts that called it.
    pub callers: BTreeSet<&'a str>,
}

/// By the script's address without its query.
pub fn conducts(visit: &Visit) -> FxHashMap<&str, Conduct<'_>> {
    let mut scripts = FxHashMap::<&str, Conduct>::default();
    for calls in &visit.calls {
        let (Some(inner), Some(outer)) = (calls.stack.first(), calls.stack.last()) else { continue };
        let conduct = scripts.entry(without_query(inner)).or_default();
        conduct.callers.extend(calls.stack[1..].iter().map(|caller| without_query(caller)));
        for (api, values) in &calls.apis {
            conduct.executed.entry(api).or_default().extend(values.iter().map(String::as_str));
        }
        scripts.entry(without_query(outer)).or_default().caused.extend(calls.apis.keys().map(String::as_str));
    }
    scripts
}

impl<'a> Conduct<'a> {
    fn ran(&self, apis: &str) -> bool {
        apis.split(' ').any(|api| self.executed.contains_key(api))
    }

    fn used(&self, apis: &str) -> bool {
        self.ran(apis) || apis.split(' ').any(|api| self.caused.contains(api))
    }

    /// The values of a member, on whichever interface.
    fn values(&self, member: &'static str) -> impl Iterator<Item = &'a str> {
        self.executed
            .iter()
            .filter(move |(api, _)| api.ends_with(member))
            .flat_map(|(_, values)| values)
            .copied()
    }

    /// Those of [`GROUPS`] in which it used an API.
    fn groups(&self) -> Traits {
        static SHOWN: LazyLock<FxHashMap<&str, Trait>> = LazyLock::new(|| {
            GROUPS.iter().flat_map(|&(shown, apis)| apis.split(' ').map(move |api| (api, shown))).collect()
        });
        let apis = self.executed.keys().chain(&self.caused);
        apis.filter_map(|api| Some((*SHOWN.get(api)?, true))).collect()
    }

    /// `now` is when the visit began.
    pub fn traits(&self, now: i64) -> Traits {
        let mut traits = self.groups();
        traits.add(Trait::ReadsDevice, device_kinds(traits) >= 4);
        traits.add(
            Trait::KeepsId,
            self.values("Document.cookie=").any(|line| CookieLine::parse(line).is_lasting_identifier(now)),
        );
        traits
    }

    pub fn kinds_of_device_value(&self) -> usize {
        device_kinds(self.groups())
    }

    /// Whether its own code gathers anything about the visitor.
    pub fn collects(&self) -> bool {
        self.ran(COLLECTING)
    }

    /// Whether its own code keeps a cookie, or gathers what an analytics report is made of.
    pub fn is_sdk(&self) -> bool {
        self.ran("Document.cookie=")
            || (self.ran("Document.referrer") && self.ran("Screen.width Storage.setItem"))
    }

    pub fn reads_referrer(&self) -> bool {
        self.used("Document.referrer")
    }

    pub fn reads_answers(&self) -> bool {
        self.used(READING_ANSWERS)
    }

    pub fn reads_headers(&self) -> bool {
        self.used("Response.headers XMLHttpRequest.getResponseHeader XMLHttpRequest.getAllResponseHeaders")
    }

    pub fn reads_messages(&self) -> bool {
        self.used("MessageEvent.data WebSocket.onmessage=")
            || self.values(".addEventListener").any(|event| event == "message")
    }

    /// Whether it writes into the page. Font probes do too, but show nothing and wait for no click.
    pub fn draws(&self) -> bool {
        let probes = || {
            let techniques = self.techniques().len();
            techniques >= 2 || (techniques == 1 && self.is_fingerprinter())
        };
        self.used(DRAWING)
            && (!probes() || self.values(".addEventListener").any(|event| event.starts_with("click")))
    }

    /// Whether it waits for clicks on a button that it did not draw, and not on the page at large.
    pub fn works_a_button(&self) -> bool {
        let listens = |wanted| self.values(".addEventListener").any(|event| event == wanted);
        listens("click=button") && !listens("click") && !self.draws()
    }

    /// Whether it watches the document and the pointer as a session recorder does.
    pub fn records(&self) -> bool {
        let listens = |wanted: &[&str]| self.values(".addEventListener").any(|event| wanted.contains(&event));
        self.ran("MutationObserver.observe")
            && listens(&["mousemove", "pointermove"])
            && listens(&["scroll"])
            && listens(&["input", "change"])
    }

    pub fn measures_speed(&self) -> bool {
        self.ran("PerformanceObserver.observe")
    }

    /// The fingerprinting techniques whose signatures it shows (Englehardt and Narayanan, 2016).
    pub fn techniques(&self) -> Vec<Evidence> {
        let letters: BTreeSet<_> =
            self.values(".fillText").chain(self.values(".strokeText")).flat_map(str::chars).collect();
        let canvas = letters.len() >= 10
            && self.ran("HTMLCanvasElement.toDataURL CanvasRenderingContext2D.getImageData OffscreenCanvas.convertToBlob OffscreenCanvasRenderingContext2D.getImageData")
            && (!self.ran("CanvasRenderingContext2D.save") || self.kinds_of_device_value() >= 5);
        let fonts =
            self.values(".font=").chain(self.values("FontFaceSet.check")).chain(self.values(".fontFamily="));
        let families: BTreeSet<_> = fonts.map(|font| font.rsplit("px ").next()).collect();
        let webgl = self.values(".getExtension").any(|name| name == "WEBGL_debug_renderer_info");
        let signatures = [
            (Evidence::CanvasFingerprinting, canvas),
            (Evidence::FontFingerprinting, families.len() >= FONTS_OF_A_PROBE),
            (Evidence::AudioFingerprinting, self.ran("OfflineAudioContext.startRendering") && self.ran("BaseAudioContext.createOscillator")),
            (Evidence::WebGlFingerprinting, webgl && self.values(".getParameter").next().is_some()),
            (Evidence::WebRtcFingerprinting, self.ran("RTCPeerConnection.createOffer") && self.ran("RTCIceCandidate.candidate RTCIceCandidate.address RTCPeerConnection.localDescription") && !self.ran("RTCPeerConnection.setRemoteDescription")),
        ];
        signatures.into_iter().filter_map(|(technique, shown)| shown.then_some(technique)).collect()
    }

    /// Whether it takes a device's measure so thoroughly that nothing else can be its purpose.
    pub fn is_fingerprinter(&self) -> bool {
        self.techniques().len() * 2 + self.kinds_of_device_value() >= 7
    }
}

fn device_kinds(groups: Traits) -> usize {
    DEVICE.iter().filter(|&&kind| groups.has(kind)).count()
}

/// Whether both our crawler and the collector watch this API.
pub fn is_always_watched(api: &str) -> bool {
    GROUPS.iter().any(|(_, apis)| apis.split(' ').any(|watched| watched == api))
}
