// `node build.mjs [DIR]` writes the test web to DIR (built/ by default), for serve_web to serve.

import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

import { ARTICLES, PICTURE } from "./packages/content.mjs";
import { PACKAGES } from "./packages/index.mjs";
import { TAG_MANAGER, pick, plan } from "./plan.mjs";
import { PICTURE_FILE, serviceRoutes } from "./routes.mjs";
import { loader, ownFiles, packageScript, tags } from "./scripts.mjs";

const out = process.argv[2] ?? join(import.meta.dirname, "built");

const STYLE = `body { max-width: 60rem; margin: auto; font: 16px/1.5 sans-serif; }
main, aside { display: grid; grid-template-columns: repeat(3, 1fr); gap: 1rem; }
aside > div { position: relative; min-height: 3rem; max-height: 14rem; overflow: hidden; border: 1px solid #ccc; }`;

async function write(address, content) {
  const path = join(out, address.replace("https://", ""));
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, content);
}

const container = ({ uses }) => {
  const id = uses.find((use) => use.managed)?.account.number;
  return id && `https://${TAG_MANAGER}/c/${id}.js`;
};

function page(site) {
  const direct = site.uses.filter((use) => !use.managed).map(tags);
  const manager = container(site) ? [`<script async src="${container(site)}"></script>`] : [];
  const boxes = site.uses.filter(({ entry }) => !entry.tracker).map(({ box }) => `<div id="${box}"></div>`);
  const sheets = ["/style.css", ...site.uses.flatMap(({ entry }) => entry.stylesheet ?? [])];
  const title = `${pick(ARTICLES, site.host).title} | ${site.host}`;
  return `<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><title>${title}</title>
${sheets.map((href) => `<link rel="stylesheet" href="${href}">`).join("\n")}
</head>
<body>
<h1>${title}</h1>
<aside>${boxes.join("")}</aside>
<main>
${ARTICLES.map(({ title, summary }) => `<article><h2>${title}</h2><p>${summary}</p></article>`).join("\n")}
</main>
${[...direct, ...manager].join("\n")}
</body>
</html>
`;
}

async function writePackage(entry) {
  await write(entry.script, await packageScript(entry));
  if (entry.style) await write(entry.stylesheet, await ownFiles(entry.name, [entry.style]));
}

async function writeSite(site) {
  await write(`${site.host}/index.html`, page(site));
  await write(`${site.host}/style.css`, STYLE);
  await write(`${site.host}/parts/offer.html`, "<p>Two for one on Tuesdays</p>");
  await write(`${site.host}/parts/prices.csv`, "item,price\nDay ticket,4.50\n");
  await write(`${site.host}/parts/photo.svg`, PICTURE);
  const managed = site.uses.filter((use) => use.managed);
  if (managed.length > 0) await write(container(site), managed.map(loader).join("\n"));
}

/** What a package is, and each request on each site by which it tracks or which it needs. */
function truth(entry, sites) {
  const { name, tracker, fold, load, script, stylesheet, host } = entry;
  const uses = sites.flatMap((site) =>
    site.uses
      .filter((use) => use.entry === entry)
      .map(({ account, managed, box }) => ({
        site: site.host,
        loader: managed ? container(site) : undefined,
        box: tracker ? undefined : box,
        requests: (entry.sends ?? entry.calls ?? []).map((endpoint) => {
          const [type, path] = endpoint.replace(/\{(key|uuid)\}/, (_, form) => account[form]).split(" ");
          return { type, url: `${type === "websocket" ? "wss" : "https"}://${host}${path}` };
        }),
      })),
  );
  return { name, tracker, fold, load, script, stylesheet, host, uses };
}

const { packages, sites } = plan(PACKAGES);
const ownApis = sites.map(({ host }) => ({
  url: `${host}/api/articles`,
  body: { json: { items: ARTICLES } },
}));
const json = (value) => `${JSON.stringify(value, null, 1)}\n`;

await Promise.all(packages.map(writePackage));
await Promise.all(sites.map(writeSite));
await write(PICTURE_FILE, PICTURE);
await write("routes.json", json([...packages.flatMap(serviceRoutes), ...ownApis]));
await write("sites.txt", sites.map(({ host }) => `https://${host}/\n`).join(""));
await write("truth.json", json({ packages: packages.map((entry) => truth(entry, sites)) }));

const trackers = packages.filter((entry) => entry.tracker).length;
console.error(
  `${out}: ${sites.length} sites, ${trackers} trackers, ${packages.length - trackers} harmless packages`,
);
