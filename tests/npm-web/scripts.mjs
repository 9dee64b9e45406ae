// The JavaScript of the test web: each package's script, and the code that loads and starts it.

import { readFile } from "node:fs/promises";
import { join } from "node:path";

import { build } from "esbuild";

const HERE = import.meta.dirname;

/** A call of the entry's `start`, given the source of the site's settings. */
function startCall({ start, host }, settings) {
  const source = start.toString().replace(/^(async )?start\(/, "$1function (");
  const service = host ? `api: "https://${host}", host: "${host}", ` : "";
  return `(${source})({ ${service}${settings} });`;
}

async function bundle({ name, from = name, imports, more = "" }) {
  const lines = Object.entries(imports).map(([global, exported]) => {
    const binding = exported === "*" ? `* as ${global}` : `{ ${exported} as ${global} }`;
    return `import ${binding} from "${from}"; window.${global} = ${global};`;
  });
  const { outputFiles } = await build({
    stdin: { contents: [...lines, more].join("\n"), resolveDir: HERE },
    bundle: true,
    minify: true,
    write: false,
    logLevel: "error",
    define: { global: "globalThis" },
  });
  return outputFiles[0].text;
}

/** Files of an installed package, joined. */
export async function ownFiles(name, files) {
  const texts = await Promise.all(
    files.map((file) => readFile(join(HERE, "node_modules", name, file), "utf8")),
  );
  return texts.join("\n;\n");
}

/** The text that is served at a package's address. */
export async function packageScript(entry) {
  let code = await (entry.files ? ownFiles(entry.name, entry.files) : bundle(entry));
  if (entry.rehost) code = code.replaceAll(entry.rehost, `https://${entry.host}`);
  if (entry.load !== "self") return code;
  const settings =
    "...document.currentScript.dataset, box: document.getElementById(document.currentScript.dataset.box)";
  return `${code}\n;${startCall(entry, settings)}\n`;
}

function pageStart({ entry, account, box }) {
  const element = entry.tracker ? "" : `, box: document.getElementById("${box}")`;
  return startCall(entry, `...${JSON.stringify(entry.host ? account : {})}${element}`);
}

const dataset = ({ entry, account, box }) => ({ ...(entry.host && account), ...(!entry.tracker && { box }) });

/** Code that loads a package without holding up the page, as a snippet or a tag manager does. */
export function loader(use) {
  const wiring =
    use.entry.load === "self"
      ? `Object.assign(script.dataset, ${JSON.stringify(dataset(use))});`
      : `script.onload = () => { ${pageStart(use)} };`;
  return `(() => {
  const script = document.createElement("script");
  script.src = "${use.entry.script}";
  ${wiring}
  document.head.appendChild(script);
})();`;
}

/** The markup with which a page loads a package. */
export function tags(use) {
  const { load, script } = use.entry;
  if (load === "snippet") return `<script>${loader(use)}</script>`;
  if (load === "inline") return `<script src="${script}"></script>\n<script>${pageStart(use)}</script>`;
  const attributes = Object.entries(dataset(use)).map(([name, value]) => ` data-${name}="${value}"`);
  return `<script async src="${script}"${attributes.join("")}></script>`;
}
