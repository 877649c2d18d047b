// What the server answers (src/server/api_*.c), and how to ask.

export type Unit =
  | "time"
  | "count"
  | "ratio"
  | "share"
  | "number"
  | "address"
  | "flag"
  | "text"
  | "function"
  | "file"
  | "code"
  | "stack"
  | "table";

export interface ColumnInfo {
  heading: string;
  unit: Unit;
  help: string;
}

export interface ViewInfo {
  name: string;
  title: string;
  help: string;
  default_by: string | null;
  /** Each with those that go with it. */
  group_keys: Record<string, string[]>;
  filter_keys: string[];
  has_focus: boolean;
}

export interface Recording {
  file: string;
  program: string;
  end_ns: number;
  cpus: number;
  views: ViewInfo[];
  keys: Record<string, { help: string; unfolds: boolean; is_place: boolean }>;
  columns: Record<string, ColumnInfo>;
  states: { name: string; help: string }[];
}

/** Null is "not measured". Times are in seconds. */
export type Cell = number | string | boolean | null | string[] | Row[];
export interface Row {
  [column: string]: Cell | undefined;
}

export interface Report<T> {
  rows: T[];
  notes: string[];
  /** What a view of one function looks into. */
  function?: string;
}

export interface Place {
  function: string | null;
  module?: string | null;
  file?: string | null;
  line?: number | null;
}

export interface Frame extends Place {
  function: string;
  module: string;
  is_users: boolean;
}

export interface Wait {
  object: string;
  kind: string;
  reason: string | null;
  waker: "thread" | "interrupt" | "outsider" | null;
  waker_thread: string | null;
  waker_stack: Frame[];
}

export type Arguments = Record<string, string | number | string[] | null | undefined>;

export function encode(args: Arguments): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(args)) {
    for (const item of [value ?? ""].flat()) if (item !== "") query.append(name, String(item));
  }
  return query.toString();
}

export function address(path: string, args: Arguments = {}): string {
  return `api/${path}?${encode(args)}`;
}

export const NO_ANSWER = "the server does not answer; is `weft view` still running?";

/** Rejects with a message for the user. */
export async function request(url: string, signal?: AbortSignal): Promise<Response> {
  const response = await fetch(url, { signal }).catch((cause: unknown) => {
    throw new Error(NO_ANSWER, { cause });
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function requestJson<T>(url: string, signal?: AbortSignal): Promise<T> {
  return (await (await request(url, signal)).json()) as T;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
