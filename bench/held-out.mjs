// `node bench/held-out.mjs TRACKHOUND WORK_DIR sites|domains|alone|renamed|packages CRAWL [TRUTH]`
// prints a blocklist in which every rule was made without knowledge of what it is scored on.
//
//   sites     each fifth of the sites gets the list of a model trained without them
//   domains   each fifth of the domains gets the rules of a model trained without them
//   alone     as `sites`, but each list is made from one site's visit and nothing else
//   renamed   as `sites`, but made from a copy of the crawl in which every domain has another name
//   packages  each fold of the npm test web gets the rules of a model trained without its packages;
//             WORK_DIR/scripts.csv holds the verdicts
//
// CRAWL is a folder of tracker-radar-collector's files, or for `packages` a folder with the crawl.db
// of the npm test web, whose truth.json is TRUTH. Options after `--` go to `model train`.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const FOLDS = [0, 1, 2, 3, 4];
const end = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
const [binary, work, mode, crawl, truth] = process.argv.slice(2, end);

const run = (...args) => execFileSync(binary, args, { encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });
const read = (file) => readFileSync(file, "utf8");
const lines = (text) => text.split(/\r?\n/).filter(Boolean);
const rows = (file) => lines(read(file)).map((line) => line.split(","));
const digest = (name) => createHash("sha256").update(name).digest();
const foldOf = (name) => digest(name).readUInt32BE() % FOLDS.length;
const hostOf = (rule) => rule.match(/^\|\|([\w.-]+)/)[1];
const parents = (host) => host.split(".").map((_, at, labels) => labels.slice(at).join("."));

function rulesOf(dir, ...options) {
  run("classify", dir, ...options);
  return lines(read(join(dir, "blocklist.txt"))).filter((line) => line.startsWith("||"));
}

/** An empty folder of this script's own. */
function fresh(name) {
  const dir = join(work, `held-out-${name}`);
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir, { recursive: true });
  return dir;
}

/** The folder of the whole crawl, with its good sites and its domains. */
function imported(files) {
  const dir = fresh("crawl");
  run("import", files, "--out", dir);
  run("classify", dir);
  const sites = rows(join(dir, "sites.csv")).filter(([, status]) => status === "ok");
  const domains = rows(join(dir, "domains.csv")).slice(1);
  return { dir, sites: sites.map(([site]) => site), domains: new Set(domains.map(([name]) => name)) };
}

/** Trains without `names`, and returns the option that selects the model. */
function modelWithout(option, names) {
  const [list, model] = ["names.txt", "model.json"].map((name) => join(work, `held-out-${name}`));
  writeFileSync(list, names.join("\n"));
  run("model", "train", option, list, "--out", model, ...process.argv.slice(end + 1));
  return ["--model", model];
}

/** The rule, for these sites only. */
function onSites(rule, sites) {
  const [, bare, excepted = ""] = rule.match(/^(.*?)(?:[$,]domain=(.*))?$/);
  const kept = sites.filter((site) => !excepted.split("|").includes(`~${site}`));
  return kept.length ? [`${bare}${bare.includes("$") ? "," : "$"}domain=${kept.join("|")}`] : [];
}

/** Joins the rules that `make` gives for each fold of the sites. */
const bySites = (sites, make) =>
  FOLDS.flatMap((fold) => {
    const unseen = sites.filter((site) => foldOf(site) === fold);
    return make(unseen, modelWithout("--without-sites", unseen));
  });

/** Replaces each name that is a key of `names`, wherever it stands and however it is escaped. */
const renamed = (text, names) =>
  text.replace(/(%(?:25)*[0-9A-F]{2})|[a-z0-9-]+(?:\.[a-z0-9-]+)+/gi, (host, escape) => {
    const domain = !escape && parents(host).find((parent) => names.has(parent));
    return domain ? host.slice(0, -domain.length) + names.get(domain) : host;
  });

const modes = {
  sites() {
    const { dir, sites } = imported(crawl);
    return bySites(sites, (unseen, model) => rulesOf(dir, ...model).flatMap((rule) => onSites(rule, unseen)));
  },

  domains() {
    const { dir, domains } = imported(crawl);
    const domainOf = (rule) => parents(hostOf(rule)).find((parent) => domains.has(parent));
    return FOLDS.flatMap((fold) => {
      const unseen = [...domains].filter((domain) => foldOf(domain) === fold);
      const rules = rulesOf(dir, ...modelWithout("--without-domains", unseen));
      return rules.filter((rule) => foldOf(domainOf(rule)) === fold);
    });
  },

  alone() {
    const { sites } = imported(crawl);
    const hosts = readdirSync(crawl).map((name) => {
      const file = join(crawl, name);
      return { file, names: parents(new URL(JSON.parse(read(file)).finalUrl).hostname) };
    });
    return bySites(sites, (unseen, model) =>
      unseen.flatMap((site) => {
        const dir = fresh("site");
        run("import", ...hosts.filter(({ names }) => names.includes(site)).map(({ file }) => file), "--out", dir);
        return rulesOf(dir, "--in-degree", "0", ...model).flatMap((rule) => onSites(rule, [site]));
      }),
    );
  },

  renamed() {
    const { sites, domains } = imported(crawl);
    const letters = (name) => [...digest(name).subarray(0, 9)].map((byte) => "bdfgklmnpraeiou"[byte % 15]).join("");
    const names = new Map([...domains].map((name) => [name, `${letters(name)}.com`]));
    const back = new Map([...names].map(([name, alias]) => [alias, name]));
    const copy = fresh("renamed");
    for (const name of readdirSync(crawl)) writeFileSync(join(copy, name), renamed(read(join(crawl, name)), names));
    const { dir } = imported(copy);
    return bySites(sites, (unseen, model) =>
      rulesOf(dir, ...model).flatMap((rule) => onSites(renamed(rule, back), unseen)),
    );
  },

  packages() {
    const { packages } = JSON.parse(read(truth));
    const dir = fresh("crawl");
    copyFileSync(join(crawl, "crawl.db"), join(dir, "crawl.db"));
    const domainOf = (host) => parents(host).at(-2);
    const homes = ({ script, host }) => [new URL(script).host, ...(host ? [host] : [])].map(domainOf);
    // A domain that several packages share is a CDN, or the tag manager's.
    const owners = (domain) => packages.filter((entry) => homes(entry).includes(domain));
    const verdicts = ["url,tracker"];
    const rules = FOLDS.flatMap((fold) => {
      const unseen = packages.filter((entry) => entry.fold === fold);
      const domains = unseen.flatMap(homes).filter((domain) => owners(domain).length === 1);
      const scripts = unseen.map(({ script }) => script.replace("https://", ""));
      const made = rulesOf(dir, ...modelWithout("--without-domains", [...domains, ...scripts]));
      const [header, ...table] = rows(join(dir, "scripts.csv"));
      const judged = table.filter(([url]) => scripts.includes(url.replace("https://", "")));
      verdicts.push(...judged.map((row) => `${row[0]},${row[header.indexOf("tracker")]}`));
      // A rule on a shared domain counts in every fold, unless it names another fold's script.
      const isOthers = (rule) => packages.some((entry) => entry.fold !== fold && rule.includes(entry.script.split("/").at(-1)));
      return made.filter((rule) => {
        const domain = domainOf(hostOf(rule));
        return owners(domain).length === 1 ? domains.includes(domain) : !isOthers(rule);
      });
    });
    writeFileSync(join(work, "scripts.csv"), verdicts.join("\n"));
    return rules;
  },
};

if (!Object.hasOwn(modes, mode) || !crawl) {
  console.error(`usage: node held-out.mjs TRACKHOUND WORK_DIR ${Object.keys(modes).join("|")} CRAWL [TRUTH]`);
  process.exit(2);
}
console.log(modes[mode]().join("\n"));
