//! Groups Web APIs by what a script would want them for.

use crate::visit::Calls;

/// Starts of names. The first that matches counts.
const PURPOSES: [(&str, &str); 11] = [
    (
        "Network",
        "Window.fetch Navigator.sendBeacon XMLHttp WebSocket EventSource Request Response Headers FormData",
    ),
    (
        "Cookies and storage",
        "Document.cookie Cookie Storage IDB Cache Window.localS Window.sessionS Window.indexedDB Window.cookieStore Window.caches",
    ),
    (
        "Advertising",
        "Document.browsingTopics Navigator.joinAd Navigator.leaveAd Navigator.runAd Navigator.protectedAudience",
    ),
    (
        "Page address and history",
        "Location History Document.referrer Document.title Document.URL Document.documentURI Document.domain",
    ),
    (
        "Graphics, fonts and sound",
        "HTMLCanvas Offscreen Canvas TextMetrics WebGL GPU Font Document.fonts Audio OfflineAudio BaseAudio Analyser Oscillator Dynamics",
    ),
    (
        "Location, sensors and calls",
        "Geolocation Navigator.geolocation DeviceMotion DeviceOrientation Sensor Gyroscope Accelerometer MediaDevice RTC",
    ),
    ("Typing and forms", "KeyboardEvent InputEvent Clipboard HTMLInput HTMLTextArea HTMLSelect HTMLForm"),
    (
        "Pointer and page changes",
        "MouseEvent PointerEvent WheelEvent TouchEvent Mutation Intersection Window.scroll Window.pageXOffset Window.pageYOffset",
    ),
    (
        "Browser and device",
        "Navigator Screen Plugin MimeType Battery NetworkInformation Permission Keyboard Speech MediaCapabilities Gamepad BarProp VisualViewport Date.getTimezoneOffset DateTimeFormat NumberFormat Window.inner Window.outer Window.screen Window.devicePixelRatio Window.matchMedia",
    ),
    ("Timing", "Performance Date LayoutShift LargestContentfulPaint Window.set Window.clear Window.request"),
    (
        "Encoding and randomness",
        "Crypto SubtleCrypto Compression TextEncoder TextDecoder Window.atob Window.btoa",
    ),
];

pub fn of(api: &str) -> &'static str {
    let known = PURPOSES.iter().find(|(_, starts)| starts.split(' ').any(|start| api.starts_with(start)));
    known.map_or("Page content and events", |(purpose, _)| purpose)
}

/// The events by which a script can watch a person.
const WATCHING: [(&str, &str); 4] = [
    ("keyboard", "keydown keypress keyup input change paste copy"),
    (
        "pointer",
        "click dblclick mousedown mouseup mousemove pointerdown pointerup pointermove select scroll wheel",
    ),
    ("touch", "touchstart touchmove touchend touchcancel"),
    ("sensors", "devicemotion deviceorientation orientationchange"),
];

/// Each of those that the calls listen for, after its group.
pub fn listeners(calls: &Calls) -> impl Iterator<Item = (&'static str, &str)> {
    let added = calls.apis.get("EventTarget.addEventListener").into_iter().flatten().map(String::as_str);
    let assigned = calls.apis.keys().filter_map(|api| Some(api.split_once(".on")?.1));
    added.chain(assigned).filter_map(|event| {
        let event = event.split('=').next()?;
        Some((WATCHING.iter().find(|(_, events)| events.split(' ').any(|known| known == event))?.0, event))
    })
}
