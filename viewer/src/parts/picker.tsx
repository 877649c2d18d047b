// A text field that offers names from the recording.
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { address, requestJson } from "../api";
import type { Tile } from "../grid/source";
import { act, useLoaded, useShortcuts } from "../hooks";
import { change, useRoute } from "../route";

export interface Offer {
  key: string;
  name: string;
}

const OFFERS_PER_KEY = 5;
/** A row may also match in another cell than its name. */
const ROWS_ASKED = 40;
const VIEW_OF_KEY: Record<string, string> = {
  function: "hotspots",
  module: "hotspots",
  file: "hotspots",
  pool: "threads",
  thread: "threads",
  process: "threads",
  object: "waits",
  kind: "waits",
};

async function offersFor(key: string, search: string, signal: AbortSignal): Promise<Offer[]> {
  const view = VIEW_OF_KEY[key];
  if (!view) return [];
  const sort = view === "hotspots" ? "total_s" : null;
  const url = address("grid/cells", { view, by: key, search, sort, rows: ROWS_ASKED });
  const { rows } = await requestJson<Tile>(url, signal);
  const names = rows.map(({ name }) => name).filter((name) => typeof name === "string");
  const placeIn = (name: string): number => name.toLowerCase().indexOf(search.toLowerCase());
  const fitting = names
    .filter((name) => placeIn(name) >= 0)
    .sort((a, b) => Math.sign(placeIn(a)) - Math.sign(placeIn(b)));
  return [...new Set(fitting)].map((name) => ({ key, name }));
}

/** Of "KEY=TEXT", only that key's. */
async function findOffers(keys: string[], typed: string, signal: AbortSignal): Promise<Offer[]> {
  const [, key, rest] = /^(\w+)=(.*)$/s.exec(typed) ?? [];
  const asked = key && keys.length > 1 ? [key] : keys;
  const lists = await Promise.all(
    asked.map((each) => offersFor(each, asked === keys ? typed : (rest ?? ""), signal)),
  );
  return lists.flatMap((list) =>
    list.slice(0, asked.length > 1 ? OFFERS_PER_KEY : 3 * OFFERS_PER_KEY),
  );
}

export function Picker(props: {
  label: string;
  shortcut: string;
  keys: string[];
  hint?: string;
  /** Without an offer, the user means what was typed. */
  onPick: (typed: string, offer?: Offer) => void;
}): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string | null>(null);
  const [chosen, setChosen] = useState(-1);
  const answer = useLoaded(typed, (text, signal) => findOffers(props.keys, text, signal));
  const offers = answer.data ?? [];
  useShortcuts({ [props.shortcut]: () => input.current?.focus() });

  const pick = (offer?: Offer): void => {
    if (offer ?? typed?.trim()) props.onPick(typed?.trim() ?? "", offer);
    input.current?.blur();
  };
  const type = (text: string | null): void => {
    setTyped(text);
    setChosen(-1);
  };
  const actions = {
    ArrowDown: () => setChosen(Math.min(chosen + 1, offers.length - 1)),
    ArrowUp: () => setChosen(Math.max(chosen - 1, -1)),
    Escape: () => input.current?.blur(),
    Enter: () => pick(offers[chosen]),
  };
  const id = `offers-${props.shortcut}`;
  return (
    <div class="picker">
      <input
        ref={input}
        type="text"
        role="combobox"
        aria-label={props.label}
        aria-controls={id}
        aria-expanded={typed !== null}
        aria-activedescendant={chosen >= 0 ? `${id}-${chosen}` : undefined}
        placeholder={`${props.label}  ${props.shortcut}`}
        spellcheck={false}
        value={typed ?? ""}
        onFocus={() => type("")}
        onBlur={() => type(null)}
        onInput={(event) => type(event.currentTarget.value)}
        onKeyDown={(event) => act(event, actions)}
      />
      {typed !== null && (
        <div class="popup" onMouseDown={(event) => event.preventDefault()}>
          <ul id={id} role="listbox" aria-busy={answer.isStale}>
            {offers.map((offer, index) => (
              <li
                id={`${id}-${index}`}
                role="option"
                aria-selected={index === chosen}
                onClick={() => pick(offer)}
              >
                <span class="clip mono">{offer.name}</span>
                <span class="muted">{offer.key}</span>
              </li>
            ))}
          </ul>
          {!answer.isStale && offers.length === 0 && (
            <p>{answer.error ?? "No name has that text."}</p>
          )}
          {props.hint && <p>{props.hint}</p>}
        </div>
      )}
    </div>
  );
}

/** Shows and changes the function that a page looks into. */
export function Focus({ name, shortcut }: { name?: string | null; shortcut: string }): JSX.Element {
  const { params } = useRoute();
  const pick = (typed: string, offer?: Offer): void =>
    change({ focus: offer?.name ?? typed, module: null, row: null, file: null, line: null });
  return (
    <>
      <Picker label="Choose a function" shortcut={shortcut} keys={["function"]} onPick={pick} />
      <div class="focus">
        <h2 class="clip mono" title={name ?? ""}>
          {name}
        </h2>
        {name && !params.has("focus") && <span class="muted">the hottest that can be shown</span>}
      </div>
    </>
  );
}
