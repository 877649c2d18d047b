// All that the user has chosen lives in the address, as #/PAGE?NAME=VALUE, so that Back, reloading
// and bookmarks work. `filter` and `time` belong to every page, the rest to one.
import { type Arguments, encode } from "./api";
import { Store, useStore } from "./store";

export interface Route {
  page: string;
  params: URLSearchParams;
}

const SHARED = ["filter", "time"];
/** These choose among what the filter keeps, and mean nothing under another. */
const SELECTIONS = ["row", "toggled", "window", "focus", "module", "file", "line"];
/** Rows are numbered within what is shown. */
export const NO_ROWS = { row: null, toggled: null };
/** Browsers refuse a change of the address for every frame of a drag. */
const SETTLE_MS = 200;

function parse(hash: string): Route {
  const [, page, query] = /^#\/(\w*)\??(.*)$/s.exec(hash) ?? [];
  return { page: page || "summary", params: new URLSearchParams(query) };
}

const route = new Store(parse(location.hash));
const lastVisits = new Map<string, Arguments>();
let unsettled: number | undefined;

function argumentsOf(params: URLSearchParams, keeps: (name: string) => boolean): Arguments {
  const names = [...params.keys()].filter(keeps);
  return Object.fromEntries(names.map((name) => [name, params.getAll(name)]));
}

/** A link to `page` under the present filter, which `args` may change. */
export function link(page: string, args: Arguments = {}): string {
  const shared = argumentsOf(route.value.params, (name) => SHARED.includes(name));
  const query = encode({ ...shared, ...args });
  return `#/${page}${query && "?"}${query}`;
}

/** A link to `page` as the user left it or, if they are there, as it begins. */
export function linkBack(page: string): string {
  return link(page, page === route.value.page ? {} : lastVisits.get(page));
}

export function linkHere(changes: Arguments): string {
  return link(route.value.page, { ...argumentsOf(route.value.params, () => true), ...changes });
}

function settle(): void {
  if (unsettled === undefined) return;
  clearTimeout(unsettled);
  unsettled = undefined;
  history.replaceState(null, "", linkHere({}));
}

function arrive(next: Route): void {
  const { page, params } = route.value;
  lastVisits.set(
    page,
    argumentsOf(params, (name) => !SHARED.includes(name)),
  );
  if (SHARED.some((name) => params.getAll(name).join() !== next.params.getAll(name).join())) {
    for (const visit of lastVisits.values()) for (const name of SELECTIONS) delete visit[name];
  }
  route.set(next);
}

export function go(hash: string): void {
  settle();
  if (hash !== location.hash) history.pushState(null, "", hash);
  arrive(parse(hash));
}

/** A step that Back undoes. */
export function change(changes: Arguments): void {
  go(linkHere(changes));
}

/** A step too small for Back, such as a pan or a typed letter. */
export function adjust(changes: Arguments): void {
  route.set(parse(linkHere(changes)));
  clearTimeout(unsettled);
  unsettled = setTimeout(settle, SETTLE_MS);
}

export function currentRoute(): Route {
  return route.value;
}

export function useRoute(): Route {
  return useStore(route);
}

addEventListener("click", settle, { capture: true });
addEventListener("popstate", () => {
  clearTimeout(unsettled);
  unsettled = undefined;
  arrive(parse(location.hash));
});

/** `items` with `item` if they lack it, and without it if they have it. */
export function toggle(items: string[], item: string): string[] {
  return items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
}

/** A parameter that is a list with commas. */
export function listOf(text: string | null): string[] {
  return text ? text.split(",") : [];
}
