// `node labels/truth-list.mjs TRUTH` prints the npm test web's trackers as a filter list, from which
// `trackhound model label` seeds labels.

import { readFileSync } from "node:fs";

const trackers = JSON.parse(readFileSync(process.argv[2], "utf8")).packages.filter(({ tracker }) => tracker);
const rules = trackers.flatMap(({ script, host }) => [`|${script}`, `||${host}^$~script`]);
console.log(["[Adblock Plus 2.0]", ...rules].join("\n"));
