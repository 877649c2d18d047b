// The one filter: conditions such as "module=libz.so.1", and a range of time, as `weft report` has
// them.
import type { Arguments, Recording } from "./api";
import type { Route } from "./route";

export interface Range {
  from: number; // nanoseconds
  to: number;
}

const NS_PER_UNIT: Record<string, number> = {
  ns: 1,
  us: 1e3,
  ms: 1e6,
  s: 1e9,
  "": 1e9,
  m: 60e9,
  h: 3600e9,
};

export function keyOf(condition: string): string {
  return condition.split("=", 1)[0] ?? "";
}

/** The arguments of the filter, less the conditions on other keys than `keys`. */
export function filterArguments({ params }: Route, keys: string[]): Arguments {
  const filter = params.getAll("filter").filter((condition) => keys.includes(keyOf(condition)));
  return { filter, time: params.get("time") };
}

export function filterKeys(recording: Recording, view: string): string[] {
  return recording.views.find(({ name }) => name === view)?.filter_keys ?? [];
}

/** The timeline has lanes for places instead. */
export function laneKeys(recording: Recording): string[] {
  return filterKeys(recording, "threads").filter((key) => !recording.keys[key]?.is_place);
}

/** Only a wait has a kind. */
export function memoryKeys(recording: Recording): string[] {
  return filterKeys(recording, "memory").filter((key) => key !== "kind");
}

/** The filter with `conditions` in place of any on the same keys. */
export function narrowed({ params }: Route, conditions: string[]): string[] {
  const keys = conditions.map(keyOf);
  return [...params.getAll("filter").filter((old) => !keys.includes(keyOf(old))), ...conditions];
}

function parseTime(text: string, absent: number): number {
  const [, number, unit] = /^\s*([\d.]+)\s*([a-z]*)\s*$/.exec(text.toLowerCase()) ?? [];
  return text ? Math.round(Number(number) * (NS_PER_UNIT[unit ?? ""] ?? NaN)) : absent;
}

/** Null unless it is a range with something of the recording in it. */
export function parseRange(text: string | null, endNs: number): Range | null {
  const [from, to] = text?.split("..") ?? [];
  if (from === undefined || to === undefined) return null;
  const range = { from: parseTime(from, 0), to: Math.min(parseTime(to, endNs), endNs) };
  return range.from < range.to ? range : null;
}

/** In seconds, with as many digits as place it to a ten-thousandth of its length. */
export function writeRange({ from, to }: Range): string {
  const digits = Math.min(Math.max(13 - Math.floor(Math.log10(to - from)), 0), 9);
  const write = (ns: number): string =>
    (ns / 1e9).toFixed(digits).replace(/\.0*$|(\.\d*?)0+$/, "$1");
  return `${write(from)}s..${write(to)}s`;
}
