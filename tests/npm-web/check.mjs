// `node check.mjs DIR PROXY [PACKAGE...]` checks the built web against its truth file, in real
// time and without trackhound: each tracker sends, each harmless package fills its box, and
// nothing throws or leaves `.test`. It prints what does not hold.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { chromium } from "playwright-core";

const PATIENCE_MS = 35_000;
const TABS = 10;
const TYPES = { fetch: "xhr" };

const [dir, proxy, ...only] = process.argv.slice(2);
const { packages } = JSON.parse(readFileSync(join(dir, "truth.json"), "utf8"));
const chosen = packages.filter(({ name }) => only.length === 0 || only.includes(name));
const uses = chosen.flatMap((entry) => entry.uses.map((use) => ({ ...entry, ...use })));

/** A page that passes for a person's, since some trackers keep quiet for robots. */
async function openPage(browser) {
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  const session = await page.context().newCDPSession(page);
  await session.send("Network.setUserAgentOverride", {
    userAgent: `Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/${browser.version()} Safari/537.36`,
    userAgentMetadata: {
      brands: [{ brand: "Chromium", version: browser.version().split(".")[0] }],
      ...{ platform: "Linux", platformVersion: "", architecture: "x86", model: "", mobile: false },
    },
  });
  return page;
}

async function faultsOf(browser, site) {
  const page = await openPage(browser);
  const faults = [];
  const seen = new Set();
  const note = (type, url) => seen.add(`${TYPES[type] ?? type} ${url.split("?")[0]}`);
  page.on("request", (request) => note(request.resourceType(), request.url()));
  page.on("websocket", (socket) => note("websocket", socket.url()));
  page.on("pageerror", (error) => faults.push(error.stack.split("\n", 2).join("")));
  const wasMade = (start) => [...seen].some((request) => request.startsWith(start));

  async function unmet(use) {
    if (use.box && (await page.locator(`#${use.box}:empty`).count()) > 0) return `${use.name} shows nothing`;
    const expected = use.requests.map(({ type, url }) => `${type} ${url}`);
    if (use.host && (expected.length === 0 || !expected.every(wasMade))) {
      const instead = [...seen].filter(
        (request) => request.includes(`//${use.host}/`) && !request.endsWith(use.script),
      );
      return `${use.name} did not request [${expected}], but [${instead}]`;
    }
  }

  await page.goto(`https://${site}/`, { timeout: 2 * PATIENCE_MS });
  const deadline = Date.now() + PATIENCE_MS;
  let waiting;
  do {
    await page.waitForTimeout(1000);
    waiting = (await Promise.all(uses.filter((use) => use.site === site).map(unmet))).filter(Boolean);
  } while (waiting.length > 0 && Date.now() < deadline);
  await page.close();
  const outside = [...seen].filter((request) => /^\w+ (http|ws)s?:\/\/(?![^/]+\.test\/)/.test(request));
  return [...faults, ...waiting, ...outside].map((fault) => `${site}: ${fault}`);
}

const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium-headless-shell"], { encoding: "utf8" }).trim(),
  args: ["--disable-blink-features=AutomationControlled"],
  proxy: { server: proxy },
});
const sites = [...new Set(uses.map((use) => use.site))];
const queue = sites.values();
const faults = [];
await Promise.all(
  Array.from({ length: TABS }, async () => {
    for (const site of queue) faults.push(...(await faultsOf(browser, site)));
  }),
);
await browser.close();
console.log(
  [...faults, `${chosen.length} packages on ${sites.length} sites: ${faults.length} faults`].join("\n"),
);
process.exitCode = faults.length > 0 ? 1 : 0;
