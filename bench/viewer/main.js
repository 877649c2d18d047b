// Measures the viewer in Chromium, and prints Markdown. bench/README.md has the method.
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { launchBrowser, report, run, synthesize, WEFT } from "../../viewer/tests/driver.js";
import { timeAnswers } from "./answers.js";
import { GRID_GESTURES, TIMELINE_GESTURES } from "./gestures.js";
import { compare } from "./scrolling.js";

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "5" }, keep: { type: "string" } },
  allowPositionals: true,
});
const rounds = Number(values.rounds);
const folder = values.keep ?? mkdtempSync(join(tmpdir(), "weft-bench-"));

function recordRocksDb() {
  const path = join(folder, "db_bench.weft");
  const elevate = process.getuid() === 0 ? [] : ["sudo"];
  const command = ["db_bench", `--db=${folder}/db`, "--benchmarks=fillrandom,readwhilewriting"];
  if (!existsSync(path))
    run(
      ...elevate,
      WEFT,
      "record",
      "-q",
      "-o",
      path,
      "--",
      ...command,
      "--threads=64",
      "--num=30000",
    );
  return path;
}

function describe(name, recording) {
  const { threads, events, elapsed_s: endS } = report(recording);
  const count = events >= 1e6 ? `${(events / 1e6).toFixed(1)}M` : `${(events / 1e3).toFixed(0)}k`;
  return { name: `${name}, ${threads} threads, ${count} events`, recording, endS };
}

function grid(name, recording) {
  return { name, recording, hash: "grid?unfold=self_s:thread" };
}

/** Each thread has its own lane, and the window is the middle fifth. */
function timeline(name, recording) {
  const described = describe(name, recording);
  const [from, to] = [0.4, 0.6].map((share) => (described.endS * share).toFixed(3));
  return { ...described, hash: `timeline?flat=1&window=${from}s..${to}s` };
}

function asked(name, recording) {
  const [{ function: hottest, module }] = report(recording, "hotspots", "--limit", 1).rows;
  const [{ tid }] = report(recording, "threads", "--limit", 1).rows;
  return {
    ...describe(name, recording),
    function: encodeURIComponent(hottest),
    module,
    thread: tid,
  };
}

const PARTS = {
  grid(browser) {
    const cases = [
      grid("100 x 20", synthesize(folder, "wide", 4, 1e3)),
      grid("100,000 x 2,000", synthesize(folder, "wide", 2000, 1e6)),
      grid("db_bench", recordRocksDb()),
    ];
    return compare(browser, "Scrolling the grid", cases, GRID_GESTURES, rounds);
  },
  timeline(browser) {
    const cases = [
      timeline("server", synthesize(folder, "server", 10, 50e3)),
      timeline("server", synthesize(folder, "server", 5000, 50e6)),
      timeline("db_bench", recordRocksDb()),
    ];
    return compare(browser, "Moving the timeline", cases, TIMELINE_GESTURES, rounds);
  },
  answers(browser) {
    const cases = [
      asked("server", synthesize(folder, "server", 600, 10e6)),
      asked("wide", synthesize(folder, "wide", 2000, 1e6)),
      asked("db_bench", recordRocksDb()),
    ];
    return timeAnswers(browser, cases, rounds);
  },
};

const parts = positionals.length ? positionals : Object.keys(PARTS);
if (!parts.every((part) => part in PARTS) || !(rounds >= 1)) {
  console.error("Usage: bench/viewer/run [--rounds N] [--keep FOLDER] [grid|timeline|answers]...");
  process.exit(2);
}
mkdirSync(folder, { recursive: true });
const browser = await launchBrowser();
try {
  console.log(`# The viewer in Chromium ${browser.version()}, at 1440 x 900`);
  for (const part of parts) await PARTS[part](browser);
} finally {
  await browser.close();
  if (!values.keep) rmSync(folder, { recursive: true });
}
