// What the services answer, in the form that tests/support/folder.rs reads.

import { pick } from "./plan.mjs";

export const PICTURE_FILE = "picture.svg";

// As on the real web, collectors and APIs alike often forbid caching or say nothing of it, and
// only some APIs allow it.
const UNCACHED = [
  undefined,
  undefined,
  "no-cache",
  "no-store",
  "private, no-cache, no-store, must-revalidate",
];
const CACHED = ["public, max-age=60", "public, max-age=0, s-maxage=600"];

function content(answer) {
  if (answer === "picture")
    return { body: { file: PICTURE_FILE }, headers: { "cache-control": "max-age=86400" } };
  if (answer?.script)
    return { body: { text: answer.script }, headers: { "content-type": "text/javascript" } };
  return answer?.greeting ? answer : { body: answer };
}

/** The routes of a package's service. Its script may be on the same host, and must stay a file. */
export function serviceRoutes({ name, host, script, tracker, answers = {}, status, cookie }) {
  const caching = pick(tracker ? UNCACHED : [...UNCACHED, ...CACHED], name, "caching");
  const routes = Object.entries(answers).map(([path, answer]) => {
    const { headers, ...rest } = content(answer);
    return { url: host + path, status, cookie, headers: { "cache-control": caching, ...headers }, ...rest };
  });
  const url = script.replace("https://", "");
  const headers = {
    "cache-control": pick(["max-age=300", "public, max-age=3600", "max-age=31536000"], name, "script"),
  };
  return [{ url, headers, body: { file: url } }, ...routes];
}
