// Libraries that send nothing, though many read the device, keep state or draw on a canvas.

export default [
  {
    name: "js-cookie",
    files: ["dist/js.cookie.min.js"],
    start({ box }) {
      window.Cookies.set("basket", window.Cookies.get("basket") ?? crypto.randomUUID(), { expires: 30 });
      box.append(`Prices in ${window.Cookies.get("currency") ?? "EUR"}`);
    },
  },
  {
    name: "store2",
    files: ["dist/store2.min.js"],
    start({ box }) {
      window.store.set("recent", [location.pathname, ...window.store.get("recent", [])]);
      box.append(`Recently viewed: ${window.store.get("recent").length}`);
    },
  },
  {
    name: "localforage",
    files: ["dist/localforage.min.js"],
    load: "snippet",
    async start({ box }) {
      await window.localforage.setItem("draft", { text: "Dear editor", saved: Date.now() });
      box.append((await window.localforage.getItem("draft")).text);
    },
  },
  {
    name: "dexie",
    files: ["dist/dexie.min.js"],
    load: "self",
    async start({ box }) {
      const database = new window.Dexie("reading");
      database.version(1).stores({ saved: "url" });
      await database.saved.put({ url: location.href, title: document.title });
      box.append(`Saved for later: ${await database.saved.count()}`);
    },
  },
  {
    name: "bowser",
    files: ["es5.js"],
    load: "self",
    start: ({ box }) => box.append(`Download for ${window.bowser.parse(navigator.userAgent).os.name}`),
  },
  {
    name: "current-device",
    imports: { device: "default" },
    start: ({ box }) => box.append(`Layout: ${window.device.type}, ${window.device.orientation}`),
  },
  {
    name: "darkmode-js",
    files: ["lib/darkmode-js.min.js"],
    load: "self",
    start({ box }) {
      const mode = new window.Darkmode({ saveInCookies: true, autoMatchOsTheme: true });
      mode.showWidget();
      box.append(mode.isActivated() ? "Dark theme" : "Light theme");
    },
  },
  {
    name: "vanilla-cookieconsent",
    vendor: "consent",
    files: ["dist/cookieconsent.umd.js"],
    style: "dist/cookieconsent.css",
    load: "self",
    start({ box }) {
      const consentModal = {
        title: "We use cookies",
        acceptAllBtn: "Accept all",
        acceptNecessaryBtn: "Reject all",
      };
      return window.CookieConsent.run({
        root: box,
        categories: { necessary: { enabled: true, readOnly: true }, statistics: {} },
        language: {
          default: "en",
          translations: { en: { consentModal, preferencesModal: { sections: [] } } },
        },
      });
    },
  },
  {
    name: "cookieconsent",
    vendor: "consent",
    files: ["build/cookieconsent.min.js"],
    style: "build/cookieconsent.min.css",
    load: "snippet",
    start: ({ box }) => window.cookieconsent.initialise({ container: box, type: "opt-in", showLink: false }),
  },
  {
    name: "chart.js",
    files: ["dist/chart.umd.min.js"],
    start({ box }) {
      const data = { labels: ["Mon", "Tue", "Wed"], datasets: [{ label: "Rain", data: [4, 9, 2] }] };
      new window.Chart(box.appendChild(document.createElement("canvas")), { type: "bar", data });
    },
  },
  {
    name: "uplot",
    files: ["dist/uPlot.iife.min.js"],
    style: "dist/uPlot.min.css",
    load: "snippet",
    start({ box }) {
      const options = { width: 280, height: 140, series: [{}, { label: "Tide", stroke: "teal" }] };
      new window.uPlot(options, [Array.of(0, 3600, 7200), Array.of(1, 3, 2)], box);
    },
  },
  {
    name: "qrious",
    files: ["dist/qrious.min.js"],
    load: "self",
    start({ box }) {
      const code = new window.QRious({ value: location.href });
      box.append(Object.assign(new Image(), { src: code.toDataURL() }));
    },
  },
  {
    name: "jsbarcode",
    files: ["dist/JsBarcode.all.min.js"],
    start: ({ box }) => window.JsBarcode(box.appendChild(new Image()), "MEMBER-2041-7733"),
  },
  {
    name: "signature_pad",
    files: ["dist/signature_pad.umd.min.js"],
    start({ box }) {
      const pad = new window.SignaturePad(box.appendChild(document.createElement("canvas")));
      box.dataset.blank = pad.toDataURL();
    },
  },
  {
    name: "jdenticon",
    files: ["dist/jdenticon.min.js"],
    load: "snippet",
    start: ({ box }) => window.jdenticon.update(box.appendChild(document.createElement("canvas")), "guest"),
  },
  {
    name: "canvas-confetti",
    files: ["dist/confetti.browser.js"],
    load: "snippet",
    start: ({ box }) =>
      window.confetti.create(box.appendChild(document.createElement("canvas")))({
        particleCount: 20,
        ticks: 20,
      }),
  },
  {
    name: "regl",
    files: ["dist/regl.min.js"],
    load: "self",
    start({ box }) {
      const canvas = document.createElement("canvas");
      window.createREGL({ canvas }).clear({ color: [0.2, 0.5, 0.7, 1] });
      box.append(canvas);
    },
  },
  {
    name: "howler",
    files: ["dist/howler.min.js"],
    start({ box }) {
      window.Howler.volume(0.5);
      box.append(`Listen as ${["opus", "mp3", "wav"].find((codec) => window.Howler.codecs(codec))}`);
    },
  },
  {
    name: "webfontloader",
    files: ["webfontloader.js"],
    load: "snippet",
    start({ box }) {
      const done = () => box.append("Fonts are ready");
      window.WebFont.load({
        custom: { families: ["Georgia", "Verdana"] },
        timeout: 500,
        active: done,
        inactive: done,
      });
    },
  },
  {
    name: "fontfaceobserver",
    files: ["fontfaceobserver.standalone.js"],
    async start({ box }) {
      const [{ status }] = await Promise.allSettled([new window.FontFaceObserver("Georgia").load(null, 500)]);
      box.append(status === "fulfilled" ? "Set in Georgia" : "Set in the system's font");
    },
  },
  {
    name: "lazysizes",
    files: ["lazysizes.min.js"],
    load: "self",
    start: ({ box }) =>
      (box.innerHTML = '<img class="lazyload" data-src="/parts/photo.svg?w=320&q=80" alt="">'),
  },
  {
    name: "aos",
    files: ["dist/aos.js"],
    style: "dist/aos.css",
    start({ box }) {
      box.innerHTML = '<p data-aos="fade-up">Made by hand</p>';
      window.AOS.init({ disable: "phone" });
    },
  },
  {
    name: "headroom.js",
    files: ["dist/headroom.min.js"],
    load: "self",
    start: ({ box }) => new window.Headroom(box.appendChild(document.createElement("nav"))).init(),
  },
  {
    name: "@splidejs/splide",
    files: ["dist/js/splide.min.js"],
    style: "dist/css/splide.min.css",
    start({ box }) {
      const slides = '<li class="splide__slide">Spring</li><li class="splide__slide">Summer</li>';
      box.innerHTML = `<div class="splide"><div class="splide__track"><ul class="splide__list">${slides}</ul></div></div>`;
      new window.Splide(box.firstChild).mount();
    },
  },
  {
    name: "tippy.js",
    imports: { tippy: "default" },
    load: "snippet",
    start: ({ box }) => window.tippy(box, { content: "Ask us anything", appendTo: box, showOnCreate: true }),
  },
  {
    name: "flatpickr",
    files: ["dist/flatpickr.min.js"],
    style: "dist/flatpickr.min.css",
    start: ({ box }) => window.flatpickr(box.appendChild(document.createElement("input")), { static: true }),
  },
  {
    name: "sortablejs",
    files: ["Sortable.min.js"],
    start({ box }) {
      box.innerHTML = "<ul><li>Milk</li><li>Bread</li></ul>";
      const store = { get: () => localStorage.getItem("order")?.split() ?? [] };
      window.Sortable.create(box.firstChild, { store });
    },
  },
  {
    name: "prismjs",
    files: ["prism.js"],
    load: "self",
    start: ({ box }) =>
      (box.innerHTML = window.Prism.highlight("const a = 1;", window.Prism.languages.js, "js")),
  },
  {
    name: "timeago.js",
    files: ["dist/timeago.min.js"],
    load: "self",
    start({ box }) {
      box.setAttribute("datetime", "2026-03-02T08:00:00Z");
      window.timeago.render(box);
    },
  },
];
