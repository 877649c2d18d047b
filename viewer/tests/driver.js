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

export function report(recording, ...args) {
  return JSON.parse(run(WEFT, "report", ...args, "-i", recording, "--format", "json"));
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

/**
 * Waits until no answer has been awaited for a few frames, and resolves to the milliseconds until
 * the first of those. `action`, if any, is run in the page first, with `argument`.
 */
export function rest(page, action = () => {}, argument = null) {
  const time = async (act, value) => {
    const start = performance.now();
    act(value);
    let end = start;
    for (let calmFrames = 0; calmFrames < 4;) {
      await new Promise(requestAnimationFrame);
      calmFrames = document.querySelector(".progress[aria-busy=false]") ? calmFrames + 1 : 0;
      if (calmFrames === 1) end = performance.now();
    }
    return end - start;
  };
  return page.evaluate(`(${time})(${action}, ${JSON.stringify(argument)})`);
}

/** How many of the names, headings and cells that are wholly in sight show nothing. */
export function countBlankCells(page) {
  return page.getByRole("grid").evaluate((grid) => {
    const canvas = grid.querySelector("canvas");
    const frame = canvas.getBoundingClientRect();
    const boxesOf = (selector) =>
      [...grid.querySelectorAll(selector)].map((part) => part.getBoundingClientRect());
    const rows = boxesOf(".row").filter(
      ({ top, bottom }) => top >= frame.top && bottom <= frame.bottom,
    );
    const columns = boxesOf(".cells .heading").filter(
      ({ left, right }) => left >= frame.left && right <= frame.right,
    );
    if (rows.length * columns.length === 0) throw new Error("no cell is in sight");
    // Reading the page's own canvas would change how Chromium draws it.
    const copy = new OffscreenCanvas(frame.width, frame.height).getContext("2d");
    copy.drawImage(canvas, 0, 0, frame.width, frame.height);
    const isBlank = ({ top, height }, { left, width }) =>
      !copy.getImageData(left - frame.left, top - frame.top, width, height).data.some(Boolean);
    const cells = rows.flatMap((row) => columns.filter((column) => isBlank(row, column)));
    const texts = [...grid.querySelectorAll(".head .clip, .row:not([hidden]) .clip")];
    return cells.length + texts.filter((text) => !text.textContent).length;
  });
}
