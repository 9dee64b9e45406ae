// `node bench/scale.mjs TRACKHOUND MANY_SITES CRAWL WORK_DIR [SITES...]` times `classify` on crawls of
// 10,000 and 100,000 sites, or of the sizes given, and prints a table. It needs GNU time.
//
// MANY_SITES is the built examples/many_sites.rs, and CRAWL a real crawl that `import` reads. A crawl
// that WORK_DIR already holds is used again.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";

const [binary, manySites, crawl, work, ...sizes] = process.argv.slice(2);
if (!work) {
  console.error("usage: node scale.mjs TRACKHOUND MANY_SITES CRAWL WORK_DIR [SITES...]");
  process.exit(2);
}

const run = (command, ...args) => execFileSync(command, args, { stdio: ["ignore", 2, 2] });

/** The folder `name`, which `make` fills unless an earlier run finished doing so. */
function folder(name, make) {
  const [dir, partial] = [name, "partial"].map((one) => join(work, one));
  if (!existsSync(dir)) {
    rmSync(partial, { recursive: true, force: true });
    make(partial);
    renameSync(partial, dir);
  }
  return dir;
}

mkdirSync(work, { recursive: true });
const real = () => folder("real", (dir) => run(binary, "import", crawl, "--out", dir));
const FILES = ["crawl.db", "requests.csv", "scripts.csv", "blocklist.txt", "report.html"];
const printRow = (cells) => console.log(`| ${cells.join(" | ")} |`);
const columns = ["Sites", "Seconds", "CPU seconds", "Peak MB", ...FILES.map((name) => `${name}, MB`)];
printRow(columns);
printRow(columns.map(() => "---"));
for (const sites of sizes.length ? sizes : ["10000", "100000"]) {
  const source = existsSync(join(work, sites)) || real();
  const dir = folder(sites, (dir) => run(manySites, source, dir, sites));
  const usage = join(work, "usage.txt");
  run("time", "-f", "%e %U %S %M", "-o", usage, binary, "classify", dir);
  const [seconds, user, system, kibibytes] = readFileSync(usage, "utf8").split(" ").map(Number);
  const megabytes = FILES.map((name) => (statSync(join(dir, name)).size / 1e6).toFixed(1));
  printRow([sites, seconds.toFixed(1), (user + system).toFixed(1), Math.round(kibibytes * 1.024e-3), ...megabytes]);
}
