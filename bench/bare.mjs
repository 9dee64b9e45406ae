// `node bare.mjs SITES PROXY JOBS` is the benchmark's floor: one headless shell with its sandbox
// on and nothing injected or recorded. Each site gets a fresh context, until 100 ms after load.

import { execFileSync, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { chmodSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const LINGER_MS = 100;
const LOAD_TIMEOUT_MS = 120_000;

// Those of trackhound's flags that bear on the cost of a page. Some trackers sleep under `webdriver`.
const FLAGS = `--no-startup-window --no-first-run --disable-background-networking --disable-component-update
  --disable-field-trial-config --disable-dev-shm-usage --disable-gpu --enable-unsafe-swiftshader --disable-quic
  --disable-features=RenderDocument,BackForwardCache,PaintHolding --window-size=1284,812
  --v8-cache-options=none --disable-blink-features=AutomationControlled
  --ignore-certificate-errors --remote-debugging-pipe`.split(/\s+/);

const [sitesFile, proxy, jobs] = process.argv.slice(2);
const profile = mkdtempSync(join(tmpdir(), "bare-"));

/** Chromium's sandbox does not start for root. */
function unprivileged() {
  if (process.getuid() !== 0) return {};
  chmodSync(profile, 0o777);
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  return { uid, gid, cwd: "/", env: { ...process.env, HOME: profile } };
}

const browser = spawn(
  "chromium-headless-shell",
  [...FLAGS, `--proxy-server=${proxy}`, `--user-data-dir=${profile}`],
  {
    stdio: ["ignore", "ignore", "inherit", "pipe", "pipe"],
    ...unprivileged(),
  },
);

// A reply is emitted under its id, and an event under its session and method.
const messages = new EventEmitter();
let unfinished = "";
browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const parts = (unfinished + text).split("\0");
  unfinished = parts.pop();
  for (const message of parts.map((part) => JSON.parse(part))) {
    messages.emit(String(message.id ?? `${message.sessionId} ${message.method}`), message);
  }
});

let lastId = 0;
async function send(method, params = {}, sessionId = undefined) {
  const id = ++lastId;
  browser.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
  const [{ result, error }] = await once(messages, String(id));
  if (error || result.errorText) throw new Error(`${method}: ${error?.message ?? result.errorText}`);
  return result;
}

async function visit(url) {
  const { browserContextId } = await send("Target.createBrowserContext");
  const { targetId } = await send("Target.createTarget", { url: "about:blank", browserContextId });
  const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
  await send("Page.enable", {}, sessionId);
  const signal = AbortSignal.timeout(LOAD_TIMEOUT_MS);
  await send("Page.navigate", { url }, sessionId);
  await once(messages, `${sessionId} Page.loadEventFired`, { signal });
  await sleep(LINGER_MS);
  await send("Target.disposeBrowserContext", { browserContextId });
}

const queue = readFileSync(sitesFile, "utf8").trim().split("\n").values();
await Promise.all(
  Array.from({ length: Number(jobs) }, async () => {
    for (const url of queue) await visit(url);
  }),
);
send("Browser.close");
await once(browser, "exit");
rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
