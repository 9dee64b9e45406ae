// Prints owners.tsv: `node derive-owners.mjs node_modules/third-party-web/dist/entities-nostats.json`
import fs from 'node:fs';

/** @type {{name: string, company?: string, category: string, domains: string[]}[]} */
const entities = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
const companies = new Set(entities.map(({ company }) => company));
/** "Google FundingChoices" names no company, but starts with one. */
const companyIn = (name) => (companies.has(name.split(" ")[0]) ? name.split(" ")[0] : name);
const rows = entities.flatMap(({ name, company, category, domains }) =>
  domains.map((domain) => [domain.replace(/^\*\./, '').toLowerCase(), company ?? companyIn(name), category].join('\t')),
);
console.log('# Host, owner and trade, derived from third-party-web (MIT licence, copyright 2019 Patrick Hulce).');
console.log([...new Set(rows)].sort().join('\n'));
