// Runs one command against a freshly served web, and measures all that it starts but not the server.
//
// CPU time comes from a perf counter that every descendant inherits. `wait` and `getrusage` will
// not do: when a sandboxed browser is killed, its renderers' time is never passed to a parent.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

const SAMPLE_MS = 250;

/** A number from /proc/PID/status, or 0 if the process has gone. */
export function status(pid, field) {
  try {
    return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(`\n${field}:\\s+(\\d+)`)?.[1] ?? 0);
  } catch {
    return 0;
  }
}

/** The anonymous memory of some processes, in MiB. */
export const memoryOf = (pids) => pids.reduce((sum, pid) => sum + status(pid, "RssAnon"), 0) / 1024;

/** Returns a function that lists the descendants of `root`. */
function descendantsOf(root) {
  // A process is placed when it is first seen, so it still counts once it is orphaned.
  const inTree = new Map([[root, true]]);
  function belongs(pid) {
    if (!inTree.has(pid)) inTree.set(pid, pid > 1 && belongs(status(pid, "PPid")));
    return inTree.get(pid);
  }
  return () => {
    const alive = new Set(readdirSync("/proc").map(Number));
    // In a long run, an id is used again.
    for (const pid of inTree.keys()) if (pid !== root && !alive.has(pid)) inTree.delete(pid);
    return [...alive].filter((pid) => pid && pid !== root && belongs(pid));
  };
}

/**
 * `command` may hold {proxy}. Its output goes to `log.txt` in `scratch`. `watch` is given its
 * processes four times a second, and `survivors` lists those that are there when it is called.
 */
export async function measure(command, { server, web, latency, scratch, watch }) {
  const [logFile, countsFile] = ["log.txt", "counts.csv"].map((name) => join(scratch, name));
  const perf = ["perf", "stat", "-x,", "-e", "task-clock,duration_time", "-o", countsFile, "--"];
  const log = openSync(logFile, "w");
  const child = spawn(server, [web, "--latency-ms", latency, "--", ...perf, ...command], {
    stdio: ["ignore", log, log],
    env: { ...process.env, LC_NUMERIC: "C" },
  });
  const descendants = descendantsOf(child.pid);
  let peak = 0;
  const sampler = setInterval(() => {
    const pids = descendants();
    peak = Math.max(peak, memoryOf(pids));
    watch?.(pids);
  }, SAMPLE_MS);
  const [code] = await once(child, "exit").finally(() => clearInterval(sampler));
  closeSync(log);

  const output = readFileSync(logFile, "utf8");
  if (code !== 0) throw new Error(`${command.join(" ")} failed:\n${output.slice(-2000)}`);
  const count = (event) => Number(readFileSync(countsFile, "utf8").match(`([\\d.]+),\\w*,${event}`)[1]);
  return {
    wall: count("duration_time") / 1e9,
    cpu: count("task-clock") / 1e3,
    memory: peak,
    survivors: descendants,
    requests: Number(output.match(/^Served (\d+) requests$/m)[1]),
  };
}

/** A crawl that gave up on sites would look fast. */
export function requireEverySite(out) {
  const [header, ...rows] = readFileSync(join(out, "sites.csv"), "utf8").trim().split(/\r?\n/);
  const column = header.split(",").indexOf("status");
  const failed = rows.filter((row) => row.split(",")[column] !== "ok");
  if (failed.length > 0) throw new Error(`the crawl failed on:\n${failed.join("\n")}`);
}
