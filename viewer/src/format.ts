import type { Cell, Unit } from "./api";

export const NOT_MEASURED = "–";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function formatCount(count: number): string {
  return count < 1000 ? String(Math.round(count)) : grouped.format(count);
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/** To three digits. */
export function formatRatio(ratio: number): string {
  return ratio >= 99.95 ? formatCount(ratio) : ratio.toFixed(ratio < 9.995 ? 2 : 1);
}

/** In powers of 1000, as the engine's sentences are. */
export function formatBytes(bytes: number): string {
  const UNITS = ["kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), UNITS.length);
  if (power < 1) return counted(bytes, "byte");
  return `${(bytes / 1000 ** power).toFixed(1)} ${UNITS[power - 1]}`;
}

export function formatNs(ns: number): string {
  if (ns === 0) return "0";
  if (ns < 999.5) return `${Math.round(ns)} ns`;
  if (ns < 999.5e3) return `${formatRatio(ns / 1e3)} µs`;
  return ns < 999.5e6 ? `${formatRatio(ns / 1e6)} ms` : `${formatRatio(ns / 1e9)} s`;
}

export function formatSeconds(seconds: number | null): string {
  return seconds === null ? NOT_MEASURED : formatNs(seconds * 1e9);
}

/** A time of the recording, with enough digits to tell it from one `stepNs` later. */
export function formatInstant(ns: number, stepNs: number): string {
  const digits = Math.min(Math.max(9 - Math.floor(Math.log10(stepNs)), 0), 9);
  return `${(ns / 1e9).toFixed(digits)} s`;
}

export function formatShare(share: number): string {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share === 0 || share >= 1) return `${Math.round(share * 100)}%`;
  return `${Math.min(share * 100, 99.9).toFixed(1)}%`;
}

/** A message may begin with a name, whose case matters. */
export function sentenceOf(message: string): string {
  return message.replace(/^(the|there|this|no|a|lost) /, capitalise).replace(/[^.?]$/, "$&.");
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** A function's name in `room` characters if it can be: without template arguments, then scopes. */
export function briefName(name: string, room: number): string {
  const STEPS: [RegExp, string][] = [
    [/<[^<>]*>/g, "‹›"],
    [/(\w+|\(anonymous namespace\))(‹›)?::/, ""],
  ];
  let brief = name;
  for (const [pattern, replacement] of STEPS) {
    for (let last = ""; brief.length > room && brief !== last;)
      [last, brief] = [brief, brief.replace(pattern, replacement)];
  }
  return brief;
}

/** For a canvas, which does not cut text by itself. */
export function cutName(name: string, room: number): string {
  const brief = briefName(name, room);
  return brief.length > room ? `${brief.slice(0, Math.max(room - 1, 0))}…` : brief;
}

export function capitalise(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function isFigure(unit: Unit): boolean {
  return unit === "time" || unit === "count" || unit === "ratio" || unit === "share";
}

export function formatCell(cell: Cell | undefined, unit: Unit): string {
  if (cell === null || cell === undefined) return NOT_MEASURED;
  if (typeof cell === "boolean") return cell ? "yes" : "no";
  if (typeof cell === "string") return unit === "file" ? baseName(cell) : cell;
  if (Array.isArray(cell))
    return cell
      .filter((name) => typeof name === "string")
      .reverse()
      .join(" ← ");
  if (unit === "time") return formatSeconds(cell);
  if (unit === "share") return formatShare(cell);
  if (unit === "ratio") return formatRatio(cell);
  return unit === "count" ? formatCount(cell) : String(cell);
}
