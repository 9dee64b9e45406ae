// `node bare.mjs SITES PROXY JOBS` is the benchmark's floor: one headless shell with its sandbox
// on and nothing injected or recorded. Each site gets a fresh context, until 100 ms after load.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { launch } from "../tests/support/shell.mjs";

const LINGER_MS = 100;
const LOAD_TIMEOUT_MS = 120_000;

// Those of trackhound's flags that bear on the cost of a page. Some trackers sleep under `webdriver`.
const FLAGS = `--no-startup-window --no-first-run --disable-background-networking --disable-component-update
  --disable-field-trial-config --disable-dev-shm-usage --disable-gpu --enable-unsafe-swiftshader --disable-quic
  --disable-features=RenderDocument,BackForwardCache,PaintHolding,CacheSharingForPervasiveResources
  --enable-features=ExpandCompositedCullRect:pixels/0 --incognito --no-unsandboxed-zygote --window-size=1284,812
  --v8-cache-options=none --disable-blink-features=AutomationControlled
  --js-flags=--no-sparkplug,--no-turbofan,--invocation-count-for-maglev=8000,--invocation-count-for-maglev-osr=1000
  --ignore-certificate-errors`.split(/\s+/);

const [sitesFile, proxy, jobs] = process.argv.slice(2);
const { send, messages, close } = launch([...FLAGS, `--proxy-server=${proxy}`]);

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
await close();
