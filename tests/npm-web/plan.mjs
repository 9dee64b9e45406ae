// Gives packages their addresses, and sites their packages.
//
// Every choice comes from a hash of a name and never from a label, so a build is repeatable and
// an address says nothing about what is behind it.

import { createHash } from "node:crypto";

const SITES = 40;
const SITES_PER_PACKAGE = 3;

const hash = (...seed) => createHash("sha256").update(seed.join(" ")).digest();
const number = (...seed) => hash(...seed).readUInt32BE();

/** One of `choices`, always the same for one seed. */
export const pick = (choices, ...seed) => choices[number(...seed) % choices.length];

function word(...seed) {
  const syllable = (n) =>
    pick("bdfgklmnprstvz", ...seed, n, "consonant") + pick("aeiou", ...seed, n, "vowel");
  return [0, 1, 2, 3].map(syllable).join("");
}

const CDNS = ["one", "two"].map((seed) => `cdn.${word("cdn", seed)}.test`);
export const TAG_MANAGER = `www.${word("tag manager")}.test`;

/** Adds the addresses of a package's files, and the host of its service if it has one. */
function addressed(entry) {
  const { name } = entry;
  const domain = `${word(name)}.test`;
  const file = `${word(name, "file")}.min.js`;
  const onCdn = pick(entry.answers ? [true, false, false] : [true, true, false], name, "on a CDN");
  const scriptHost = onCdn
    ? pick(CDNS, name, "CDN")
    : `${pick(["cdn", "static", "js"], name, "scripts")}.${domain}`;
  const folder = onCdn
    ? `npm/${word(name)}@${1 + (number(name) % 9)}.0.2/dist`
    : pick(["v1", "v2", "sdk"], name);
  const hosts = [`api.${domain}`, `eu.${domain}`, `app.${word(name, "second domain")}.test`];
  const host = entry.answers && pick(onCdn ? hosts : [...hosts, scriptHost], name, "service");
  const script = `https://${scriptHost}/${folder}/${file}`;
  return { ...entry, script, stylesheet: entry.style && script.replace(/js$/, "css"), host };
}

/** What identifies a site to a vendor, in the three forms that vendors use. */
function account(site, name) {
  const key = hash(site, name).toString("hex").slice(0, 32);
  const uuid = key.replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-a$4-");
  return { key, uuid, number: 100000 + (number(site, name) % 900000) };
}

/** The packages with addresses, and the sites, each with its `uses` of packages in page order. */
export function plan(entries) {
  const packages = entries.map(addressed);
  const sites = Array.from({ length: SITES }, (_, n) => ({ host: `${word("site", n)}.test`, uses: [] }));
  for (const entry of packages) {
    const rank = (site) => site.uses.length + number(site.host, entry.name, "rank") / 2 ** 31;
    const free = sites.filter(({ uses }) => uses.every((use) => use.entry.vendor !== entry.vendor));
    const chosen = free.sort((a, b) => rank(a) - rank(b)).slice(0, SITES_PER_PACKAGE);
    chosen.forEach((site, n) => {
      const managed = n === 0 && entry.load !== "inline" && pick([true, false], entry.name, "managed");
      site.uses.push({
        entry,
        managed,
        account: account(site.host, entry.name),
        box: word(entry.name, "box"),
      });
    });
  }
  for (const { host, uses } of sites) uses.sort((a, b) => number(host, a.box) - number(host, b.box));
  return { packages, sites };
}
