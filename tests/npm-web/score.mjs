// `node score.mjs BLOCKLIST [SCRIPTS_CSV] [--fold N] [--web DIR]` scores a list against the truth
// file, with Ghostery's engine, which trackhound does not use. It prints JSON.
//
// A tracker is stopped if, on every site that has it, its script is blocked or all of its
// collecting endpoints are. A harmless package is blocked if, on any site, its script, a request
// that it needs, or the tag manager that loads it is.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";

import { FiltersEngine, Request } from "@ghostery/adblocker";
import { parse } from "csv-parse/sync";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { fold: { type: "string" }, web: { type: "string", default: join(import.meta.dirname, "built") } },
});
const [listFile, scriptsFile] = positionals;
const read = (file) => readFileSync(file, "utf8");
const packages = JSON.parse(read(join(options.web, "truth.json"))).packages.filter(
  ({ fold }) => options.fold === undefined || String(fold) === options.fold,
);
if (!listFile || packages.length === 0) {
  console.error("usage: node score.mjs BLOCKLIST [SCRIPTS_CSV] [--fold 0..4] [--web DIR]");
  process.exit(2);
}

const engine = FiltersEngine.parse(read(listFile), { loadCosmeticFilters: false });
const blocks = (site, { url, type }) =>
  engine.match(Request.fromRawDetails({ url, type, sourceUrl: `https://${site}/` })).match;
const script = (url) => ({ url, type: "script" });
const names = (entries) => entries.map(({ name }) => name);
const percent = (part, whole) => Math.round((1000 * part) / whole) / 10;

const isStopped = (entry) =>
  entry.uses.every(
    ({ site, requests }) =>
      blocks(site, script(entry.script)) || requests.every((request) => blocks(site, request)),
  );

const isBlocked = (entry) =>
  entry.uses.some(({ site, loader, requests }) =>
    [script(entry.script), script(loader), { url: entry.stylesheet, type: "stylesheet" }, ...requests].some(
      (request) => request.url && blocks(site, request),
    ),
  );

/** A script that the file does not list is judged wrongly, whatever its label. */
function verdicts(file) {
  const rows = parse(read(file), { columns: true, bom: true });
  const flagged = new Map(rows.map(({ url, tracker }) => [url, tracker === "true"]));
  const wrong = packages.filter((entry) => flagged.get(entry.script) !== entry.tracker);
  const seen = wrong.filter((entry) => flagged.has(entry.script));
  return {
    scripts_right_percent: percent(packages.length - wrong.length, packages.length),
    scripts_missed: names(seen.filter((entry) => entry.tracker)),
    scripts_wrongly_flagged: names(seen.filter((entry) => !entry.tracker)),
    scripts_not_listed: names(wrong.filter((entry) => !flagged.has(entry.script))),
  };
}

const trackers = packages.filter((entry) => entry.tracker);
const harmless = packages.filter((entry) => !entry.tracker);
const score = {
  trackers: trackers.length,
  trackers_stopped_percent: percent(trackers.filter(isStopped).length, trackers.length),
  trackers_not_stopped: names(trackers.filter((entry) => !isStopped(entry))),
  harmless: harmless.length,
  harmless_blocked: names(harmless.filter(isBlocked)),
  ...(scriptsFile && verdicts(scriptsFile)),
};
console.log(JSON.stringify(score, null, 2));
