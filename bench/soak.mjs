// `node bench/soak.mjs [SITES] [TRACKHOUND] [SERVER]` crawls copies of the sample web's sites in one
// run. It prints the rate, memory, processes and open files as the crawl goes, and fails if a site
// does, or if a process or a temporary file outlives the run.

import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { measure, memoryOf, requireEverySite, status } from "./measure.mjs";

const ROOT = join(import.meta.dirname, "..");
const SAMPLE_WEB = join(ROOT, "tests/sample-web");
const [
  count = "2000",
  trackhound = join(ROOT, "target/release/trackhound"),
  server = join(ROOT, "target/debug/examples/serve_web"),
] = process.argv.slice(2);

const scratch = mkdtempSync(join(tmpdir(), "trackhound-soak-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const [web, sitesFile, out, temporary] = ["web", "sites.txt", "out", "tmp"].map((name) => join(scratch, name));
mkdirSync(temporary);
chmodSync(scratch, 0o755);

cpSync(SAMPLE_WEB, web, { recursive: true });
const originals = readFileSync(join(web, "sites.txt"), "utf8").match(/[\w-]+\.test/g);
const sites = Array.from({ length: Number(count) }, (_, index) => {
  const original = originals[index % originals.length];
  cpSync(join(SAMPLE_WEB, original), join(web, `${index}-${original}`), { recursive: true });
  return `${index}-${original}`;
});
writeFileSync(sitesFile, sites.join("\n"));

function openFiles(pid) {
  try {
    return readdirSync(`/proc/${pid}/fd`).length;
  } catch {
    return 0;
  }
}

console.log("| Sites done | Sites a minute | Own MiB | All MiB | Processes | Own files | All files |");
console.log("|---|---|---|---|---|---|---|");
let [done, since, samples] = [0, Date.now(), []];

/** A row holds the means since the crawl last wrote its progress. */
function watch(pids) {
  // The crawler is the child of `perf`, which is the only one without a parent among them.
  const perf = pids.find((pid) => !pids.includes(status(pid, "PPid")));
  const own = pids.filter((pid) => status(pid, "PPid") === perf);
  const files = (some) => some.reduce((sum, pid) => sum + openFiles(pid), 0);
  samples.push([memoryOf(own), memoryOf(pids), pids.length, files(own), files(pids)]);
  const progress = [...readFileSync(join(scratch, "log.txt"), "utf8").matchAll(/^crawl: (\d+)\//gm)];
  const reached = Number(progress.at(-1)?.[1] ?? 0);
  if (reached === done) return;
  const means = samples[0].map((_, column) => samples.reduce((sum, row) => sum + row[column], 0) / samples.length);
  const rate = ((reached - done) * 60_000) / (Date.now() - since);
  console.log(`| ${[reached, rate, ...means].map(Math.round).join(" | ")} |`);
  [done, since, samples] = [reached, Date.now(), []];
}

const crawl = [trackhound, "crawl", sitesFile, "--out", out, "--proxy", "{proxy}", "--insecure"];
const run = await measure(["env", `TMPDIR=${temporary}`, ...crawl], { server, web, latency: "0", scratch, watch });
requireEverySite(out);
await sleep(2000);
const left = [...run.survivors().filter((pid) => memoryOf([pid]) > 0), ...readdirSync(temporary)];
if (left.length > 0) throw new Error(`left behind: ${left.join(", ")}`);
console.log(`\n${count} sites in ${run.wall.toFixed(0)} s, peak ${run.memory.toFixed(0)} MiB, nothing left behind`);
