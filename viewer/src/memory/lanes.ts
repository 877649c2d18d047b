// Lays out the accesses to a cache line: which threads get which lane, and where the names go.
import { type Access, LINE_BYTES } from "./report";

/** In pixels, and a little generous. */
const CHARACTER_WIDTH = 7.4;
/** In characters: the letter that says read or written, and the gaps around a name. */
const LETTER_ROOM = 2;
const GAP_ROOM = 1.5;
/** With more than these a lane no longer reads as one. */
const TRACK_LIMIT = 4;

/** The bytes from `from` up to `to`. */
export interface Extent {
  from: number;
  to: number;
}

export interface Use extends Extent {
  write: boolean;
  field: string | null;
}

export interface Lane {
  threads: string[];
  /** Whether its threads differ in what they use. */
  isMixed: boolean;
  uses: Use[];
}

export interface Block extends Use {
  track: number;
  /** Where its name is, if there is room for one. */
  side: "inside" | "after" | "before" | null;
  /** That of a name beside it, in bytes. */
  nameWidth: number;
}

function groupBy<T>(items: T[], keyOf: (item: T) => unknown): T[][] {
  const groups = new Map<unknown, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return [...groups.values()];
}

/** Bytes that are both read and written count as written. */
function mergeUses(uses: Use[]): Use[] {
  const merged = new Map<string, Use>();
  for (const use of uses) {
    const key = `${use.from} ${use.to}`;
    const { write, field } = merged.get(key) ?? use;
    merged.set(key, { ...use, write: write || use.write, field: field ?? use.field });
  }
  return [...merged.values()].sort((a, b) => a.from - b.from || b.to - a.to);
}

function mergeLanes(lanes: Lane[], isMixed: boolean): Lane {
  return {
    threads: lanes.flatMap(({ threads }) => threads),
    isMixed,
    uses: mergeUses(lanes.flatMap(({ uses }) => uses)),
  };
}

function bytesOf({ offset, size, write, field }: Access): Use[] {
  if (offset === null) return [];
  return [{ from: offset, to: Math.min(offset + Math.max(size, 1), LINE_BYTES), write, field }];
}

/** A lane for each thread, in the order of the accesses. */
export function lanesOf(accesses: Access[]): Lane[] {
  return groupBy(accesses, ({ thread }) => thread).map((own) => ({
    threads: own.slice(0, 1).map(({ thread }) => thread),
    isMixed: false,
    uses: mergeUses(own.flatMap(bytesOf)),
  }));
}

/** At most `limit` lanes. If need be threads that do the same share one, and then the last do. */
export function foldLanes(lanes: Lane[], limit: number): Lane[] {
  const byBytes = (some: Lane[]): Lane[] =>
    some.toSorted((a, b) => (a.uses[0]?.from ?? 0) - (b.uses[0]?.from ?? 0));
  if (lanes.length <= limit) return byBytes(lanes);
  const habitOf = ({ uses }: Lane): string =>
    uses.map(({ from, to, write }) => `${from} ${to} ${write}`).join();
  const alike = groupBy(lanes, habitOf).map((group) => mergeLanes(group, false));
  if (alike.length <= limit) return byBytes(alike);
  return [...byBytes(alike.slice(0, limit - 1)), mergeLanes(alike.slice(limit - 1), true)];
}

/** The bytes that more than one thread uses; `write` says whether any of those writes them. */
export function commonBytes(lanes: Lane[]): Use[] {
  const common: Use[] = [];
  for (let byte = 0; byte < LINE_BYTES; byte++) {
    const users = lanes
      .map(({ uses }) => uses.filter(({ from, to }) => from <= byte && byte < to))
      .filter(({ length }) => length > 0);
    if (users.length < 2) continue;
    const write = users.flat().some((use) => use.write);
    const last = common.at(-1);
    if (last?.to === byte && last.write === write) last.to++;
    else common.push({ from: byte, to: byte + 1, write, field: null });
  }
  return common;
}

/** Blocks go on the first track that has room for them and their names. */
export function placeBlocks({ uses, isMixed }: Lane, lineWidth: number): Block[] {
  const bytesPerCharacter = (CHARACTER_WIDTH * LINE_BYTES) / lineWidth;
  const taken: (Extent & { track: number })[] = [];
  const isFree = (track: number, { from, to }: Extent): boolean =>
    from >= 0 &&
    to <= LINE_BYTES &&
    !taken.some((other) => other.track === track && other.from < to && from < other.to);

  const place = (use: Use): Block => {
    const { from, to, field } = use;
    const nameWidth = Math.min(((field?.length ?? 0) + GAP_ROOM) * bytesPerCharacter, LINE_BYTES);
    const choices: (Extent & Pick<Block, "side">)[] = [];
    if (field && nameWidth + LETTER_ROOM * bytesPerCharacter <= to - from) {
      choices.push({ side: "inside", from, to });
    } else if (field && !isMixed) {
      const [start, end] = [from - nameWidth, to + nameWidth];
      if (end <= LINE_BYTES || from <= LINE_BYTES - to)
        choices.push({ side: "after", from, to: Math.min(end, LINE_BYTES) });
      if (start >= 0 || from > LINE_BYTES - to)
        choices.push({ side: "before", from: Math.max(start, 0), to });
    }
    for (const some of [choices, [{ side: null, from, to }]]) {
      // The last track is kept for the blocks whose names fit nowhere.
      for (let track = 0; track < TRACK_LIMIT - Number(some === choices); track++) {
        const choice = some.find((extent) => isFree(track, extent));
        if (!choice) continue;
        taken.push({ ...choice, track });
        return {
          ...use,
          track,
          side: choice.side,
          nameWidth: choice.to - choice.from - (to - from),
        };
      }
    }
    return { ...use, track: TRACK_LIMIT - 1, side: null, nameWidth: 0 };
  };
  // From the right, so that no name takes the place of the next block.
  const blocks = uses.toReversed().map(place).reverse();
  const lastTrack = Math.max(...blocks.map(({ track }) => track));
  return blocks.map((block) => ({ ...block, track: lastTrack - block.track }));
}
