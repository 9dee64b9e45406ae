// Prints owners.tsv: `node derive-owners.mjs node_modules/third-party-web/dist/entities-nostats.json`
import fs from 'node:fs';

/** @type {{name: string, company?: string, category: string, domains: string[]}[]} */
const entities = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
const companies = new Set(entities.map(({ company }) => company));
/** "Google FundingChoices" names no company, but starts with one. */
const companyIn = (name) => (companies.has(name.split(" ")[0]) ? name.split(" ")[0] : name);
const hosts = entities.flatMap(({ name, company, category, domains }) =>
  domains.map((domain) => ({ host: domain.replace(/^\*\./, '').toLowerCase(), owner: company ?? companyIn(name), category })),
);
/** @param {string} host */
const domainOf = (host) => host.split('.').slice(/\.\w{2,3}\.\w\w$/.test(host) ? -3 : -2).join('.');
/** "LinkedIn Ads" is LinkedIn, since the two share a domain. "Sumo Logic" is not Sumo. */
const parents = new Map(hosts.flatMap(({ host, owner }) =>
  hosts.filter((other) => owner.startsWith(`${other.owner} `) && domainOf(other.host) === domainOf(host)).map((other) => [owner, other.owner]),
));
const rows = hosts.map(({ host, owner, category }) => [host, parents.get(owner) ?? owner, category].join('\t'));
console.log('# Host, owner and trade, derived from third-party-web (MIT licence, copyright 2019 Patrick Hulce).');
console.log([...new Set(rows)].sort().join('\n'));
