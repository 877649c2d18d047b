// Starts `weft view` and Chromium, for the tests and the benchmark. $WEFT names the program, and
// $CHROMIUM the browser if it is not `chromium` on the path.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const WEFT = resolve(process.env.WEFT ?? join(CHECKOUT, "build/weft"));
export const CHROMIUM =
  process.env.CHROMIUM ??
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);

/** Only turns a hang into a failure. */
const HANG_TIMEOUT_MS = 60e3;

export function run(program, ...args) {
  const options = { encoding: "utf8", stdio: "pipe", maxBuffer: Infinity };
  return execFileSync(program, args.map(String), options);
}

/** Writes a seeded recording; see bench/synthesize.c. */
export function synthesize(folder, shape, threads, events) {
  const path = join(folder, `${shape}-${threads}-${events}.weft`);
  if (!existsSync(path)) run(join(dirname(WEFT), "bench/synthesize"), shape, threads, events, path);
  return path;
}

export function launchBrowser(args = []) {
  return chromium.launch({
    executablePath: CHROMIUM,
    args: ["--disable-quic", "--disable-sync", ...args],
    ignoreDefaultArgs: ["--hide-scrollbars"],
  });
}

/** `stop` resolves to the exit status, and all that it wrote on standard error. */
export async function serve(recording, ...options) {
  const child = spawn(WEFT, ["view", "--no-open", "-i", recording, ...options]);
  let errors = "";
  child.stderr.on("data", (text) => (errors += text));
  const ended = once(child, "close").then(([status]) => ({ status, errors }));
  const [url] = await Promise.race([
    once(createInterface(child.stdout), "line"),
    ended.then(() => Promise.reject(new Error(errors))),
  ]);
  const stop = () => {
    child.kill();
    return ended;
  };
  return { url, stop, pid: child.pid };
}

export async function openPage(browser) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.setDefaultTimeout(HANG_TIMEOUT_MS);
  return page;
}

/** Until no answer has been awaited for a few frames. */
export async function rest(page) {
  await page.evaluate(async () => {
    for (let calmFrames = 0; calmFrames < 3;) {
      await new Promise(requestAnimationFrame);
      calmFrames = document.querySelector(".progress[aria-busy=false]") ? calmFrames + 1 : 0;
    }
  });
}

/** How many names, cells and headings in sight have no text. */
export function countBlankCells(page) {
  return page.evaluate(() => {
    const grid = document.querySelector(".grid .body").getBoundingClientRect();
    const parts = [...document.querySelectorAll(".grid :is(.cell, .clip)")];
    return parts.filter((part) => {
      const { top, bottom, height } = part.getBoundingClientRect();
      const isHeading = part.closest(".head");
      const isInSight = isHeading || (height > 0 && bottom > grid.top && top < grid.bottom);
      return isInSight && !part.textContent;
    }).length;
  });
}
