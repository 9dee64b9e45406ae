// Every package of the test web, with its label and fold.
//
// An entry has:
//   name      the npm package
//   vendor    packages of one vendor share a fold, and never a page
//   files     the package's own browser files, which are served joined; or
//   imports   global name -> export ("*" for all) to bundle, `from` a module, with `more` code
//   style     the package's style sheet, which is served beside its script
//   rehost    an origin fixed in the package's code, which is replaced by the package's own
//   load      who calls `start`: the page after a script tag ("inline", the default), the page
//             when an async script has loaded ("snippet"), or the script itself ("self")
//   start     runs in the browser, so it can use nothing from its module. It is given the
//             service's `api` origin and `host`, the site's account as `key`, `uuid` and `number`,
//             and, if harmless, the `box` that it must fill
//   answers   path -> what the service answers there, with its `status` and identifying `cookie`
//   sends     a tracker's collecting endpoints, as "TYPE /path", with {key} or {uuid} for the account
//   calls     the endpoints that a harmless package needs, in the same form

import analytics from "./analytics.mjs";
import fingerprinters from "./fingerprinters.mjs";
import frameworks from "./frameworks.mjs";
import monitoring from "./monitoring.mjs";
import services from "./services.mjs";
import widgets from "./widgets.mjs";

const FOLDS = 5;

/** Deals vendors to folds in order. Add an entry at the end of its file, and no other moves. */
function labelled(tracker, groups) {
  const folds = new Map();
  return groups.flatMap((group, first) =>
    group.map((entry, index) => {
      const vendor = entry.vendor ?? entry.name;
      if (!folds.has(vendor)) folds.set(vendor, (first + index) % FOLDS);
      return { load: "inline", ...entry, tracker, vendor, fold: folds.get(vendor) };
    }),
  );
}

export const PACKAGES = [
  ...labelled(true, [analytics, monitoring, fingerprinters]),
  ...labelled(false, [frameworks, widgets, services]),
];
