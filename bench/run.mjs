// Times trackhound, an uninstrumented browser and a peer on one test web, and prints a table.

import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";

import { makeHeavy } from "./heavy.mjs";
import { measure, requireEverySite } from "./measure.mjs";

const ROOT = join(import.meta.dirname, "..");
const JOBS_PER_CORE = 4;

const USAGE = `usage: node bench/run.mjs [OPTIONS]

  --web npm|heavy    the web to crawl [npm]
  --sites N          how many sites; past the 40 of the web, they are copies under new names [40]
  --run NAMES        any of crawl,generate,bare,peer [all; peer needs --peer]
  --peer COMMAND     a shell command with {sites}, {out} and {proxy} in it
  --latency MS,...   added to every response [0,80]
  --repeats N        rounds, in each of which every contender runs once [3]
  --jobs N           sites at a time for trackhound and the bare browser [its own; ${JOBS_PER_CORE} a core]
  --trackhound PATH  [target/release/trackhound]
  --server PATH      [target/debug/examples/serve_web]`;

function refuse(reason) {
  console.error(`error: ${reason}\n\n${USAGE}`);
  process.exit(2);
}

function readOptions() {
  const defaults = {
    web: "npm",
    sites: "40",
    run: undefined,
    peer: undefined,
    latency: "0,80",
    repeats: "3",
    jobs: undefined,
    trackhound: join(ROOT, "target/release/trackhound"),
    server: join(ROOT, "target/debug/examples/serve_web"),
  };
  const options = Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: "string" }]));
  try {
    return { ...defaults, ...parseArgs({ options }).values };
  } catch (error) {
    refuse(error.message);
  }
}

const options = readOptions();
if (!["npm", "heavy"].includes(options.web)) refuse(`there is no web "${options.web}"`);
for (const name of ["sites", "repeats", "jobs"]) {
  if (!/^[1-9]\d*$/.test(options[name] ?? "1")) refuse(`--${name} takes a whole number above 0`);
}

const scratch = mkdtempSync(join(tmpdir(), "trackhound-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const [web, sitesFile, out] = ["web", "sites.txt", "out"].map((name) => join(scratch, name));

const trackhound = (command) => [
  ...[options.trackhound, command, sitesFile, "--out", out, "--proxy", "{proxy}", "--insecure"],
  ...(options.jobs ? ["--jobs", options.jobs] : []),
];
const bareJobs = options.jobs ?? String(JOBS_PER_CORE * availableParallelism());
const commands = {
  crawl: trackhound("crawl"),
  generate: trackhound("generate"),
  bare: [process.execPath, join(import.meta.dirname, "bare.mjs"), sitesFile, "{proxy}", bareJobs],
  ...(options.peer && {
    peer: ["sh", "-c", options.peer.replaceAll("{sites}", sitesFile).replaceAll("{out}", out)],
  }),
};
const contenders = options.run?.split(",") ?? Object.keys(commands);
for (const name of contenders) if (!commands[name]) refuse(`cannot run "${name}"`);

function buildWeb() {
  execFileSync(process.execPath, [join(ROOT, "tests/npm-web/build.mjs"), web]);
  const built = readFileSync(join(web, "sites.txt"), "utf8").trim().split("\n");
  // A `no-store` answer that the page leaves unread never finishes loading. A peer that waits for an
  // idle network would sit out its time-out there, and that would be all the benchmark measured.
  const routesFile = join(web, "routes.json");
  const routes = JSON.parse(readFileSync(routesFile, "utf8").replaceAll("no-store", "no-cache"));
  const sites = Array.from({ length: Number(options.sites) }, (_, n) => {
    if (n < built.length) return built[n];
    const { host } = new URL(built[n % built.length]);
    const copy = `${n}-${host}`;
    cpSync(join(web, host), join(web, copy), { recursive: true });
    const own = routes.filter(({ url }) => url.startsWith(`${host}/`));
    routes.push(...own.map((route) => ({ ...route, url: `${n}-${route.url}` })));
    return `https://${copy}/`;
  });
  writeFileSync(routesFile, JSON.stringify(routes));
  if (options.web === "heavy") makeHeavy(web, sites);
  writeFileSync(sitesFile, `${sites.join("\n")}\n`);
  return sites.length;
}

/** An empty output folder that a contender can use after it has given up root. */
function clearOut() {
  rmSync(out, { recursive: true, force: true });
  mkdirSync(out);
  chmodSync(scratch, 0o755);
  chmodSync(out, 0o777);
}

function median(runs, figure) {
  const sorted = runs.map((run) => run[figure]).sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function tableRow({ name, latency, runs }, rows, sites) {
  const walls = runs.map(({ wall }) => wall);
  const [wall, cpu] = [median(runs, "wall"), median(runs, "cpu")];
  const other = (name, figure) =>
    median(rows.find((row) => row.name === name && row.latency === latency)?.runs ?? [], figure);
  const times = (ratio) => (Number.isNaN(ratio) ? "" : `${ratio.toFixed(2)}x`);
  return [
    name,
    latency,
    `${wall.toFixed(1)} (${Math.min(...walls).toFixed(1)}-${Math.max(...walls).toFixed(1)})`,
    ((60 * sites) / wall).toFixed(0),
    cpu.toFixed(1),
    median(runs, "memory").toFixed(0),
    median(runs, "requests").toFixed(0),
    times(other("peer", "wall") / wall),
    times(cpu / other("bare", "cpu")),
  ];
}

const sites = buildWeb();
const rows = options.latency
  .split(",")
  .flatMap((latency) => contenders.map((name) => ({ name, latency, runs: [] })));
for (let round = 1; round <= Number(options.repeats); round++) {
  // No contender always follows the same one.
  for (const { name, latency, runs } of round % 2 ? rows : rows.toReversed()) {
    clearOut();
    const run = await measure(commands[name], { server: options.server, web, latency, scratch });
    if (commands[name][0] === options.trackhound) requireEverySite(out);
    console.error(
      `round ${round}, ${name}, +${latency} ms: ${run.wall.toFixed(1)} s, ${run.cpu.toFixed(1)} CPU s`,
    );
    runs.push(run);
  }
}

const HEADINGS =
  "Run,Latency ms,Wall s (range),Sites a minute,CPU s,Peak MiB,Requests,Speed / peer,CPU / bare".split(",");
console.log(
  `${sites} sites of the ${options.web} web, ${availableParallelism()} cores, medians of ${options.repeats}\n`,
);
for (const cells of [HEADINGS, HEADINGS.map(() => "---"), ...rows.map((row) => tableRow(row, rows, sites))]) {
  console.log(`| ${cells.join(" | ")} |`);
}
