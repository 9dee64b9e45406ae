// `node ghostery.mjs LIST TYPE:URL...` prints each request that Ghostery's engine blocks under LIST.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { FiltersEngine, Request } = createRequire(new URL("../npm-web/", import.meta.url))("@ghostery/adblocker");
const [list, ...requests] = process.argv.slice(2);
const engine = FiltersEngine.parse(readFileSync(list, "utf8"));
for (const request of requests) {
  const colon = request.indexOf(":");
  const type = request.slice(0, colon);
  const details = { type, url: request.slice(colon + 1), sourceUrl: "https://new.test/" };
  if (engine.match(Request.fromRawDetails(details)).match) console.log(request);
}
