// The rows of the views `sharing` and `memory`.
import type { Place } from "../api";

export const LINE_BYTES = 64;

/** One thread's use of some bytes from one line of source. */
export interface Access extends Place {
  stall_s: number;
  offset: number | null;
  size: number;
  write: boolean;
  field: string | null;
  thread: string;
  tid: number;
}

/** A cache line or, without an address, an object of many lines. */
export interface Spot {
  object: string;
  verdict: string | null;
  lost_s: number | null;
  stall_s: number | null;
  threads: number;
  address: string | null;
  span_bytes: number | null;
  mapped_file: string | null;
  allocation_function: string | null;
  allocation_file: string | null;
  allocation_line: number | null;
  advice: string | null;
  /** Those that stalled longest come first. */
  accesses: Access[];
}

export interface Spots {
  /** Of all, not only those in `rows`. */
  count: number;
  rows: Spot[];
  notes: string[];
}

/** "16–23" for the bytes from 16 up to 24. */
export function formatExtent(from: number, to: number): string {
  return to - from > 1 ? `${from}–${to - 1}` : String(from);
}
