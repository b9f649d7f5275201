import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/**
 * @typedef {{ context?: string | null, line?: string | null, verdict?: { block?: string } | null }} Answer
 * @typedef {{ program: string, approved: string[], prompted: string[] }} Settings
 */

// Setup writes this line.
export const settings = /** @type {Settings} */ ({ program: "synapse", approved: [], prompted: [] });

const DEADLINE_MS = 10_000;
const RETRY_MS = 5_000;

/**
 * Runs one hook. A program that is missing, crashes or hangs answers nothing, so the host goes on.
 * @param {string} host
 * @param {string} event
 * @param {object} payload
 * @returns {Promise<Answer>}
 */
export function hook(host, event, payload) {
  return new Promise((resolve, reject) => {
    const child = spawn(settings.program, ["hook", host, event], { stdio: ["pipe", "pipe", "ignore"] });
    const timer = setTimeout(() => reject(child.kill("SIGKILL")), DEADLINE_MS);
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (output += chunk));
    child.on("error", reject).on("close", () => {
      clearTimeout(timer);
      resolve(output);
    });
    child.stdin.on("error", reject).end(JSON.stringify(payload));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}

/**
 * Calls `wake` with the prompt for each ring, for as long as this process lives.
 * @param {string} host
 * @param {(notice: string) => Promise<unknown>} wake
 * @returns {() => void} Takes the doorbell down.
 */
export function doorbell(host, wake) {
  let stop = () => {};
  const retry = () => {
    const timer = setTimeout(hang, RETRY_MS).unref();
    stop = () => clearTimeout(timer);
  };
  const listen = () => {
    const child = spawn(settings.program, ["hook", host, "doorbell"], { stdio: ["pipe", "pipe", "ignore"] });
    // Any failure ends in `close`.
    child.on("error", () => {}).once("close", retry);
    child.stdin.on("error", () => {});
    stop = () => child.off("close", retry).stdin.end();
    createInterface({ input: child.stdout }).on("line", async (line) => {
      let ticket;
      try {
        const ring = JSON.parse(line);
        ticket = ring.ticket;
        await wake(ring.notice);
      } catch (error) {
        child.stdin.write(`${JSON.stringify({ ticket, reason: String(error) })}\n`);
      }
    });
  };
  const hang = () => {
    try {
      listen();
    } catch {
      retry();
    }
  };
  hang();
  return () => stop();
}
