import type { JSX } from "preact";
import { keyOf } from "../filter";
import { type Offer, Picker } from "../parts/picker";
import { change, NO_ROWS, toggle, useRoute } from "../route";
import { Overview } from "../timeline/overview";

const OFFERED_KEYS = ["function", "module", "pool", "thread"];
const HINT =
  "Or type KEY=GLOB, as in thread=worker*, kind=mutex or time=1.5s..3s, and press Enter.";

function Chip(props: { condition: string; applies: boolean; onRemove: () => void }): JSX.Element {
  const key = keyOf(props.condition);
  return (
    <li
      class={props.applies ? "chip" : "chip ignored"}
      title={props.applies ? props.condition : `This page cannot be filtered by ${key}.`}
    >
      <span class="key">{key}</span>
      <span class="clip">{props.condition.slice(key.length + 1)}</span>
      <button aria-label={`Remove ${props.condition}`} onClick={props.onRemove}>
        ×
      </button>
    </li>
  );
}

export function FilterBar({ keys }: { keys: string[] }): JSX.Element {
  const { params } = useRoute();
  const conditions = params.getAll("filter");
  const time = params.get("time");

  const add = (typed: string, offer?: Offer): void => {
    const [, name, pattern] = /^(\w+)\s*=\s*(.*)$/s.exec(typed) ?? [];
    const key = name?.toLowerCase() ?? "";
    if (!offer && key === "time") return change({ ...NO_ROWS, time: pattern, window: null });
    const condition = offer
      ? `${offer.key}=${offer.name}`
      : key && !key.endsWith("operator")
        ? `${key}=${pattern}`
        : `function=*${typed}*`;
    change({ ...NO_ROWS, filter: [...new Set([...conditions, condition])] });
  };
  return (
    <section class="filter" aria-label="Filter">
      <Picker
        label="Filter by function, module or thread"
        shortcut="f"
        keys={OFFERED_KEYS}
        hint={HINT}
        onPick={add}
      />
      <ul>
        {conditions.map((condition) => (
          <Chip
            condition={condition}
            applies={keys.includes(keyOf(condition))}
            onRemove={() => change({ ...NO_ROWS, filter: toggle(conditions, condition) })}
          />
        ))}
        {time && (
          <Chip
            condition={`time=${time}`}
            applies
            onRemove={() => change({ ...NO_ROWS, time: null })}
          />
        )}
      </ul>
      <Overview />
    </section>
  );
}
