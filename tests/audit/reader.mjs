// `node reader.mjs REPORT [PICTURES]` uses a report with the keyboard alone, then looks at it on a phone,
// in dark mode and in print, and prints what it saw as JSON. With a folder, it leaves pictures there.

import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

import { launch } from "../support/shell.mjs";

const KEYS = { Tab: [9, ""], Enter: [13, "\r"], " ": [32, " "] };
const MOST_STOPS = 2000;

const [report, pictures] = process.argv.slice(2);
// The browser runs as a user who may be unable to read the file.
const server = createServer((_, answer) => answer.setHeader("content-type", "text/html").end(readFileSync(report)));
await once(server.listen(0, "127.0.0.1"), "listening");
const { send, messages, close } = launch(["--disable-gpu", "--hide-scrollbars", "--window-size=1280,900"]);
const { targetId } = await send("Target.createTarget", { url: "about:blank" });
const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
const page = (method, params) => send(method, params, sessionId);
const value = async (expression) => (await page("Runtime.evaluate", { expression, returnByValue: true })).result.value;

async function press(key) {
  const [windowsVirtualKeyCode, text] = KEYS[key] ?? [key.toUpperCase().charCodeAt(0), key];
  await page("Input.dispatchKeyEvent", { type: "keyDown", key, text, windowsVirtualKeyCode });
  await page("Input.dispatchKeyEvent", { type: "keyUp", key, windowsVirtualKeyCode });
}

/** Presses `keys` on the first element that is a `selector`, and returns `result`, in which that is `it`. */
async function use(selector, keys, result) {
  await value(`(window.it = [...document.querySelectorAll('${selector}')].find((one) => one.checkVisibility())).focus()`);
  for (const key of keys) await press(key);
  return value(result);
}

async function picture(name) {
  if (!pictures) return;
  const { width, height } = (await page("Page.getLayoutMetrics")).cssContentSize;
  const clip = { x: 0, y: 0, width, height: Math.min(height, 6000), scale: 1 };
  const { data } = await page("Page.captureScreenshot", { clip, captureBeyondViewport: true });
  writeFileSync(join(pictures, `${name}.png`), data, "base64");
}

const seen = { requests: 0 };
messages.on(`${sessionId} Network.requestWillBeSent`, ({ params }) => (seen.requests += !params.request.url.startsWith("data:")));
await Promise.all([page("Page.enable"), page("Network.enable")]);
const loaded = once(messages, `${sessionId} Page.loadEventFired`);
await page("Page.navigate", { url: `http://127.0.0.1:${server.address().port}/` });
await loaded;
await picture("desktop");

await value(`window.unreached = new Set([...document.querySelectorAll('a, button, input, summary')].filter((one) => one.checkVisibility()));
  addEventListener('focusin', ({ target }) => getComputedStyle(target).outlineStyle === 'none' || unreached.delete(target))`);
for (let stops = Math.min(await value("unreached.size") + 40, MOST_STOPS); stops > 0; stops--) await press("Tab");
seen.controlsWithoutVisibleFocus = await value("unreached.size");
seen.linkLeadsTo = await use("nav a:last-child", ["Enter"], "document.querySelector(':target h2').textContent");
seen.rowOpens = await use(".opener button", [" "], "it.closest('tr').nextElementSibling.checkVisibility()");
seen.sortedBy = await use(".opener + th button", ["Enter"], "it.parentElement.ariaSort");
seen.searchFinds = await use("input", "zzz", "it.nextElementSibling.textContent");

await page("Emulation.setDeviceMetricsOverride", { width: 390, height: 800, deviceScaleFactor: 1, mobile: false });
seen.fitsAPhone = await value("document.documentElement.scrollWidth <= innerWidth");
const paper = "getComputedStyle(document.body).backgroundColor";
const light = await value(paper);
const features = [{ name: "prefers-color-scheme", value: "dark" }];
await page("Emulation.setEmulatedMedia", { features });
seen.hasDarkMode = (await value(paper)) !== light;
await picture("phone-dark");
await page("Emulation.setDeviceMetricsOverride", { width: 720, height: 1000, deviceScaleFactor: 1, mobile: false });
await page("Emulation.setEmulatedMedia", { media: "print", features });
seen.fitsOnPaper = await value("document.documentElement.scrollWidth <= innerWidth");
if (pictures) writeFileSync(join(pictures, "print.pdf"), (await page("Page.printToPDF")).data, "base64");

console.log(JSON.stringify(seen));
await close();
server.close();
