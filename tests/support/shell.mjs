// Drives one headless shell over its DevTools pipe, with its sandbox on and a new profile.

import { execFileSync, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** @param {string[]} flags */
export function launch(flags) {
  const profile = mkdtempSync(join(tmpdir(), "shell-"));

  /** Chromium's sandbox does not start for root. */
  function unprivileged() {
    if (process.getuid() !== 0) return {};
    chmodSync(profile, 0o777);
    const [uid, gid] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
    return { uid, gid, cwd: "/", env: { ...process.env, HOME: profile } };
  }

  const browser = spawn(
    "chromium-headless-shell",
    [...flags, "--remote-debugging-pipe", `--user-data-dir=${profile}`],
    {
      stdio: ["ignore", "ignore", "inherit", "pipe", "pipe"],
      ...unprivileged(),
    },
  );

  // A reply is emitted under its id, and an event under its session and method.
  const messages = new EventEmitter();
  let unfinished = "";
  browser.stdio[4].setEncoding("utf8").on("data", (text) => {
    const parts = (unfinished + text).split("\0");
    unfinished = parts.pop();
    for (const message of parts.map((part) => JSON.parse(part))) {
      messages.emit(String(message.id ?? `${message.sessionId} ${message.method}`), message);
    }
  });

  let lastId = 0;
  async function send(method, params = {}, sessionId = undefined) {
    const id = ++lastId;
    browser.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const [{ result, error }] = await once(messages, String(id));
    if (error || result.errorText) throw new Error(`${method}: ${error?.message ?? result.errorText}`);
    return result;
  }

  async function close() {
    send("Browser.close");
    await once(browser, "exit");
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  }

  return { send, messages, close };
}
