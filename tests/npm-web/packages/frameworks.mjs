// General libraries, some of which call the site's own API. `index.mjs` describes an entry's fields.

export default [
  {
    name: "jquery",
    files: ["dist/jquery.min.js"],
    async start({ box }) {
      const data = { page: 1, sort: "newest", width: window.jQuery(window).width() };
      const { items } = await window.jQuery.ajax({ url: "/api/articles", data, cache: false });
      window.jQuery("<p>").text(items[0].title).appendTo(box).hide().fadeIn(200);
    },
  },
  {
    name: "axios",
    files: ["dist/axios.min.js"],
    async start({ box }) {
      const { data } = await window.axios.post("/api/articles", {
        from: location.href,
        language: navigator.language,
      });
      box.append(data.items[1].title);
    },
  },
  {
    name: "ky",
    imports: { ky: "default" },
    async start({ box }) {
      const { items } = await window.ky
        .get("/api/articles", { searchParams: { limit: 5, tag: "local" } })
        .json();
      box.append(items[2].title);
    },
  },
  {
    name: "htmx.org",
    files: ["dist/htmx.min.js"],
    start: ({ box }) => window.htmx.ajax("GET", "/parts/offer.html?slot=main&variant=2", box),
  },
  {
    name: "mithril",
    files: ["mithril.min.js"],
    async start({ box }) {
      const { items } = await window.m.request({ url: "/api/articles", params: { limit: 3, offset: 0 } });
      window.m.render(box, window.m("p", items[3].title));
    },
  },
  {
    name: "vue",
    files: ["dist/vue.global.prod.js"],
    start: ({ box }) =>
      window.Vue.createApp({
        data: () => ({ count: 1 }),
        template: '<button @click="count++">Quantity: {{ count }}</button>',
      }).mount(box),
  },
  {
    name: "react",
    imports: { createElement: "createElement" },
    more: 'import { createRoot } from "react-dom/client"; window.createRoot = createRoot;',
    start: ({ box }) =>
      window.createRoot(box).render(window.createElement("input", { placeholder: "Your postcode" })),
  },
  {
    name: "preact",
    imports: { preact: "*" },
    load: "self",
    start: ({ box }) =>
      window.preact.render(window.preact.h("button", { onClick: () => print() }, "Print"), box),
  },
  {
    name: "alpinejs",
    imports: { Alpine: "default" },
    start({ box }) {
      box.innerHTML =
        '<div x-data="{ open: true }"><template x-if="open"><p>Free returns</p></template></div>';
      window.Alpine.start();
    },
  },
  {
    name: "bootstrap",
    files: ["dist/js/bootstrap.bundle.min.js"],
    start: ({ box }) => new window.bootstrap.Tooltip(box, { title: "New this week", container: box }).show(),
  },
  {
    name: "lodash",
    files: ["lodash.min.js"],
    start({ box }) {
      const show = window._.debounce(() => (box.textContent = window._.startCase("late summer sale")), 50);
      addEventListener("resize", show);
      show();
    },
  },
  {
    name: "core-js-bundle",
    files: ["minified.js"],
    start: ({ box }) =>
      box.append(Object.keys(Object.groupBy([1, 2, 3], (n) => (n % 2 ? "odd" : "even"))).join()),
  },
  {
    name: "dayjs",
    files: ["dayjs.min.js"],
    start: ({ box }) =>
      box.append(`Delivery by ${window.dayjs("2026-03-02").add(2, "day").format("D MMMM")}`),
  },
  {
    name: "luxon",
    files: ["build/global/luxon.min.js"],
    load: "snippet",
    start: ({ box }) => box.append(`Times are for ${window.luxon.DateTime.local().toFormat("ZZZZZ")}`),
  },
  {
    name: "marked",
    files: ["lib/marked.umd.js"],
    start: ({ box }) => (box.innerHTML = window.marked.parse("**Open** on Sundays")),
  },
  {
    name: "dompurify",
    files: ["dist/purify.min.js"],
    start: ({ box }) => (box.innerHTML = window.DOMPurify.sanitize("<p onclick=x()>A reader's comment</p>")),
  },
  {
    name: "fuse.js",
    imports: { Fuse: "default" },
    load: "snippet",
    start: ({ box }) =>
      box.append(new window.Fuse(["Delivery", "Returns", "Contact"]).search("retrns")[0].item),
  },
  {
    name: "papaparse",
    files: ["papaparse.min.js"],
    start: ({ box }) =>
      window.Papa.parse("/parts/prices.csv?v=3&region=eu", {
        download: true,
        complete: ({ data }) => box.append(data[1].join(": ")),
      }),
  },
  {
    name: "quicklink",
    files: ["dist/quicklink.umd.js"],
    load: "self",
    start({ box }) {
      box.innerHTML = '<a href="/parts/offer.html">Offers</a>';
      window.quicklink.listen({ el: box });
    },
  },
];
