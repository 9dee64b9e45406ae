// Makes every page of a built npm web heavy: a large React table, 100 scripts and hot DOM loops.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const SCRIPTS = 100;

// These three run in the page.

function table() {
  const { createElement: element, createRoot, document } = globalThis;
  const root = createRoot(document.body.appendChild(document.createElement("div")));
  const row = (n, round) =>
    element(
      "tr",
      { key: n },
      ...["Item", n, (n * round) % 97, "In stock"].map((text) => element("td", null, text)),
    );
  const render = (round) => {
    const rows = Array.from({ length: 500 }, (_, n) => row(n, round));
    root.render(element("table", null, element("tbody", null, rows)));
    if (round < 3) setTimeout(render, 0, round + 1);
  };
  render(1);
}

function component(n) {
  const { document, localStorage, navigator } = globalThis;
  const card = document.body.appendChild(document.createElement("section"));
  card.innerHTML = `<h3>Card ${n}</h3><button>More</button>`;
  card.lang = navigator.language;
  card.hidden = localStorage.getItem(`card-${n}`) === "hidden";
  card.querySelector("button").addEventListener("click", () => localStorage.setItem(`card-${n}`, "hidden"));
}

function hotLoops() {
  const { document, getComputedStyle, performance } = globalThis;
  const list = document.createElement("ul");
  for (let n = 0; n < 20_000; n++) {
    const item = list.appendChild(document.createElement("li"));
    item.setAttribute("data-at", performance.now());
    item.classList.toggle("even", item.getAttribute("data-at").length % 2 === 0);
  }
  const cards = document.querySelectorAll("section");
  let extent = 0;
  for (let n = 0; n < 20_000; n++) {
    const card = cards[n % cards.length];
    extent += card.getBoundingClientRect().top + card.offsetWidth + getComputedStyle(card).display.length;
  }
  document.body.dataset.extent = extent + globalThis.innerWidth;
}

/** Changes the web in `dir`. */
export function makeHeavy(dir, sites) {
  const { packages } = JSON.parse(readFileSync(join(dir, "truth.json"), "utf8"));
  const react = packages.find(({ name }) => name === "react").script;
  const components = Array.from({ length: SCRIPTS - 2 }, (_, n) => `(${component})(${n});`);
  const scripts = [`(${table})();`, ...components, `(${hotLoops})();`];
  for (const site of sites) {
    const root = join(dir, new URL(site).host);
    mkdirSync(join(root, "chunks"));
    scripts.forEach((code, n) => writeFileSync(join(root, "chunks", `${n}.js`), code));
    const sources = [react, ...scripts.map((_, n) => `/chunks/${n}.js`)];
    const tags = sources.map((source) => `<script src="${source}"></script>\n`).join("");
    const page = join(root, "index.html");
    writeFileSync(page, readFileSync(page, "utf8").replace("</body>", `${tags}</body>`));
  }
}
