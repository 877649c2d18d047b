// What the journeys share: recordings of real programs, and a page that must end without complaint.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, parse } from "node:path";
import { after, test } from "node:test";
import { CHECKOUT, CHROMIUM, launchBrowser, openPage, rest, run, serve, WEFT } from "./driver.js";

const PATIENCE_MS = 30e3;

export const folder = mkdtempSync(join(tmpdir(), "weft-viewer-"));
let browser;

after(async () => {
  await (await browser)?.close();
  rmSync(folder, { recursive: true });
});

/** `source` is a path in the checkout, or an absolute one. */
export function compile(source, ...flags) {
  const output = join(folder, parse(source).name);
  const path = source.startsWith("/") ? source : join(CHECKOUT, source);
  run("gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", path, ...flags, "-o", output);
  return output;
}

/** What CI has to provide. */
class Unavailable extends Error {}
/** What no one can promise. */
export class Unfit extends Error {}

/** A function that records the command that `prepare` returns, once, and gives the file. */
export function recorded(prepare, ...options) {
  let path;
  return () => {
    if (process.getuid() !== 0) throw new Unavailable("the kernel collector needs root");
    if (path) return path;
    const command = prepare();
    run(
      WEFT,
      "record",
      "-q",
      "--rate",
      999,
      ...options,
      "-o",
      `${command[0]}.weft`,
      "--",
      ...command,
    );
    return (path = `${command[0]}.weft`);
  };
}

/** Repeats `check` until it no longer throws. */
export async function eventually(check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  }
}

export function hasText(locator, expected) {
  return eventually(async () => assert.match(await locator.innerText(), expected));
}

export function hasTexts(locator, expected) {
  return eventually(async () => assert.deepEqual(await locator.allInnerTexts(), expected));
}

/** A parameter in the page's address. */
export function parameter(page, name) {
  return new URLSearchParams(page.url().split("?")[1]).get(name);
}

/** The name in the grid's row at `position`. */
export function rowName(page, position) {
  return page.locator(`#row-${position}:visible`).getByRole("rowheader");
}

async function travel(recording, options, steps) {
  const server = await serve(recording, ...options);
  const page = await openPage(await (browser ??= launchBrowser()));
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("dialog", (dialog) => complaints.push(`a dialog: ${dialog.message()}`));
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) complaints.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.url().startsWith(server.url)) complaints.push(`a request for ${request.url()}`);
  });
  const visit = async (hash) => {
    await page.goto(`${server.url}#/${hash}`);
    await rest(page);
  };
  try {
    await steps({ page, visit, recording, server });
  } finally {
    await page.close();
    await server.stop();
  }
  assert.deepEqual(complaints, []);
  assert.deepEqual(await server.stop(), { status: 0, errors: "" });
}

/** A test that takes `steps` through the viewer. `source` gives the recording, then any options. */
export function journey(name, source, steps) {
  test(name, { timeout: 4 * PATIENCE_MS }, async (context) => {
    try {
      if (!CHROMIUM) throw new Unavailable("chromium is not installed");
      const [recording, ...options] = [source()].flat();
      await travel(recording, options, steps);
    } catch (error) {
      const isExcused = error instanceof Unavailable && process.env.CI !== "true";
      if (!isExcused && !(error instanceof Unfit)) throw error;
      context.skip(error.message);
    }
  });
}
