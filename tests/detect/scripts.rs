//! Small trackers and widgets. In each, `API` is its own origin, which answers as `evidence` says.

pub struct Case {
    /// Its script is `https://NAME.test/s.js`.
    pub name: &'static str,
    pub code: &'static str,
    /// The evidence that must be named, or `None` for a harmless script.
    pub evidence: Option<&'static str>,
}

/// What every script can use.
pub const PRELUDE: &str = r#"
    const id = () => (localStorage[API] ??= crypto.randomUUID());
    const post = (path, body) => fetch(API + path, { method: "POST", body });
    const json = (path, data) => post(path, JSON.stringify(data));
    const show = (text) => { document.body.appendChild(document.createElement("p")).textContent = text; };
    const hex = (bytes) => [...new Uint8Array(bytes)].map((b) => b.toString(16).padStart(2, "0")).join("");
    const digest = async (name, text) => hex(await crypto.subtle.digest(name, new TextEncoder().encode(text)));
    const fold = (text) => [...text].reduce((h, c) => (h * 131n + BigInt(c.charCodeAt(0))) % 2n ** 61n, 7n).toString(16);
    const drawing = () => {
        const canvas = document.createElement("canvas"), pen = canvas.getContext("2d");
        pen.fillText("Waltz, bad nymph, for quick jigs vex", 2, 20);
        return canvas.toDataURL();
    };
"#;

const fn tracker(name: &'static str, evidence: &'static str, code: &'static str) -> Case {
    Case { name, code, evidence: Some(evidence) }
}

const fn harmless(name: &'static str, code: &'static str) -> Case {
    Case { name, code, evidence: None }
}

pub const CASES: &[Case] = &[
    tracker("pixel", "identifier sent", "new Image().src = API + '/p.gif?u=' + id();"),
    tracker("cookieless", "referrer sent", "json('/ok', { u: location.href, r: document.referrer }).then((r) => r.json());"),
    tracker("encoded", "identifier sent", "navigator.sendBeacon(API + '/e', btoa(JSON.stringify({ v: id() })));"),
    tracker("hashed", "identifier sent", "digest('SHA-1', id()).then((v) => post('/e', v));"),
    tracker("headed", "identifier sent", "fetch(API + '/e', { headers: { 'x-v': id() } });"),
    tracker(
        "zipped",
        "device values sent",
        "const data = JSON.stringify([screen.width, screen.height, navigator.userAgent]);
         new Response(new Blob([data]).stream().pipeThrough(new CompressionStream('gzip'))).arrayBuffer().then((b) => post('/e', b));",
    ),
    tracker("socket", "identifier sent", "const s = new WebSocket(API.replace('http', 'ws') + '/ws'); s.onopen = () => s.send(id());"),
    tracker("jsonp", "page address sent", "document.head.append(Object.assign(document.createElement('script'), { src: `${API}/e?v=${id()}&u=${encodeURIComponent(location.href)}` }));"),
    tracker("pathed", "identifier sent", "localStorage.v = '9d4b7e21c6a0f358'; document.head.append(Object.assign(document.createElement('script'), { src: `${API}/hit/${localStorage.v}/c.js` }));"),
    tracker("cart", "identifier sent", "post('/e', id()); document.querySelector('button').addEventListener('click', () => show('Sold'));"),
    tracker("watcher", "identifier sent", "post('/e', id()); document.addEventListener('click', () => post('/e', id()));"),
    tracker("leaver", "page address sent", "addEventListener('pagehide', () => navigator.sendBeacon(API + '/e', location.href));"),
    tracker(
        "sealed",
        "",
        "const data = JSON.stringify([document.referrer, screen.width, navigator.language, navigator.userAgent]);
         post('/e', hex([...data].map((c) => c.charCodeAt(0) ^ 0x5a)));",
    ),
    tracker("canvas", "canvas fingerprinting", "json('/e', { f: fold(drawing()) });"),
    tracker(
        "fonts",
        "font fingerprinting",
        "const pen = document.createElement('canvas').getContext('2d');
         const widths = Array.from({ length: 30 }, (_, n) => { pen.font = `40px Family${n}, serif`; return pen.measureText('mwi').width; });
         json('/e', { f: fold(widths.join()) });",
    ),
    tracker(
        "audio",
        "audio fingerprinting",
        "const audio = new OfflineAudioContext(1, 5000, 44100), tone = audio.createOscillator();
         tone.connect(audio.destination); tone.start();
         audio.startRendering().then((out) => json('/e', { f: out.getChannelData(0).reduce((a, b) => a + Math.abs(b)) }));",
    ),
    tracker(
        "webgl",
        "WebGL fingerprinting",
        "const gl = document.createElement('canvas').getContext('webgl'), card = gl.getExtension('WEBGL_debug_renderer_info');
         json('/e', { f: gl.getParameter(card.UNMASKED_RENDERER_WEBGL) });",
    ),
    tracker(
        "webrtc",
        "WebRTC fingerprinting",
        "const peer = new RTCPeerConnection();
         peer.createDataChannel('');
         peer.createOffer().then((offer) => peer.setLocalDescription(offer)).then(() => json('/e', { f: fold(peer.localDescription.sdp) }));",
    ),
    tracker(
        "replay",
        "session replay",
        "new MutationObserver(() => {}).observe(document, { childList: true, subtree: true });
         for (const type of ['mousemove', 'scroll', 'input']) addEventListener(type, () => {});
         addEventListener('load', () => json('/ok', { html: document.documentElement.outerHTML }));",
    ),
    tracker("caller", "identifier sent", "kit.send(API + '/e', [id(), kit.screen()].join());"),
    harmless("weather", "fetch(`${API}/data?lang=${navigator.language}&w=${innerWidth}&key=8f3a9c1d7e5b2046`).then((r) => r.json()).then((d) => show(d.text));"),
    harmless("chat", "json('/short', { guest: id(), page: location.href }).then((r) => r.json()).then((d) => show(d.text));"),
    harmless("flags", "json('/ok', { user: id() }).then((r) => r.json()).then((d) => { window.beta = d.ok; });"),
    harmless("country", "fetch(`${API}/none?host=${location.hostname}&lang=${navigator.language}`).then((r) => r.text()).then((t) => { window.country = t; });"),
    harmless("inbox", "show('Chat'); fetch(`${API}/none?session=${id()}`).then((r) => r.json()).then((all) => all.forEach(show));"),
    // The page sends a pixel to this one's API.
    harmless("framed", "json('/short', { q: '' }).then((r) => r.json()).then((d) => { window.hits = d; });"),
    harmless("likes", "fetch(`${API}/ok?url=${encodeURIComponent(location.href)}`).then((r) => r.json()).then((d) => show(d.ok));"),
    harmless("translate", "addEventListener('load', () => json('/data', { text: document.body.innerText, to: navigator.language }).then((r) => r.json()).then((d) => show(d.text)));"),
    harmless("reader", "id(); window.seen = [document.cookie, document.referrer, screen.width, navigator.userAgent, navigator.plugins.length, drawing()];"),
    harmless("chart", "document.body.append(Object.assign(new Image(), { src: drawing() })); fetch(API + '/data?series=4f9a1c77e2b0').then((r) => r.json()).then((d) => show(d.text));"),
    harmless("globe", "const gl = document.createElement('canvas').getContext('webgl'), card = gl.getExtension('WEBGL_debug_renderer_info'); window.isSlow = /Swift/.test(gl.getParameter(card.UNMASKED_RENDERER_WEBGL)); fetch(API + '/data?tile=7be04c1a93d5').then((r) => r.json()).then((d) => show(d.text));"),
    harmless("call", "(async () => { const [a, b] = [new RTCPeerConnection(), new RTCPeerConnection()]; a.createDataChannel(''); await a.setLocalDescription(await a.createOffer()); await b.setRemoteDescription(a.localDescription); window.room = await (await json('/short', { offer: fold(a.localDescription.sdp) })).json(); })();"),
    harmless("photo", "document.body.append(Object.assign(new Image(), { src: `${API}/photo.svg?w=${screen.width}&h=${screen.height}&r=${Math.random()}` }));"),
    harmless("gallery", "fetch(API + '/member', { credentials: 'include' }).then((r) => r.json()).then(() => { new Image().src = API + '/any?size=2'; });"),
    harmless("borrower", "kit.get(API + '/data?q=news').then((d) => show(d.text));"),
    harmless("player", "document.body.append(Object.assign(document.createElement('iframe'), { src: API + '/embed', width: 400, height: 200 }));"),
];

/// A general library at `https://kit.test/s.js`, which reads and sends for its callers.
pub const KIT: &str = "window.kit = {
    screen: () => screen.width + 'x' + screen.height,
    send: (url, body) => fetch(url, { method: 'POST', body }),
    get: (url) => fetch(url).then((r) => r.json()),
};";
