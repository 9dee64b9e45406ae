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
function status(pid, field) {
  try {
    return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(`\n${field}:\\s+(\\d+)`)?.[1] ?? 0);
  } catch {
    return 0;
  }
}

/** Returns a function that sums the anonymous memory of the descendants of `root`, in kB. */
function memoryOfDescendants(root) {
  // A process is placed when it is first seen, so it still counts once it is orphaned.
  const inTree = new Map([[root, true]]);
  function belongs(pid) {
    if (!inTree.has(pid)) inTree.set(pid, pid > 1 && belongs(status(pid, "PPid")));
    return inTree.get(pid);
  }
  return () =>
    readdirSync("/proc")
      .map(Number)
      .filter((pid) => pid && pid !== root && belongs(pid))
      .reduce((sum, pid) => sum + status(pid, "RssAnon"), 0);
}

/** `command` may hold {proxy}. Its output goes to a log in `scratch`. */
export async function measure(command, { server, web, latency, scratch }) {
  const [logFile, countsFile] = ["log.txt", "counts.csv"].map((name) => join(scratch, name));
  const perf = ["perf", "stat", "-x,", "-e", "task-clock,duration_time", "-o", countsFile, "--"];
  const log = openSync(logFile, "w");
  const child = spawn(server, [web, "--latency-ms", latency, "--", ...perf, ...command], {
    stdio: ["ignore", log, log],
    env: { ...process.env, LC_NUMERIC: "C" },
  });
  const memory = memoryOfDescendants(child.pid);
  let peak = 0;
  const sampler = setInterval(() => (peak = Math.max(peak, memory())), SAMPLE_MS);
  const [code] = await once(child, "exit").finally(() => clearInterval(sampler));
  closeSync(log);

  const output = readFileSync(logFile, "utf8");
  if (code !== 0) throw new Error(`${command.join(" ")} failed:\n${output.slice(-2000)}`);
  const count = (event) => Number(readFileSync(countsFile, "utf8").match(`([\\d.]+),\\w*,${event}`)[1]);
  return {
    wall: count("duration_time") / 1e9,
    cpu: count("task-clock") / 1e3,
    memory: peak / 1024,
    requests: Number(output.match(/^Served (\d+) requests$/m)[1]),
  };
}
