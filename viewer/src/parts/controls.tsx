import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Arguments } from "../api";
import { useShortcuts } from "../hooks";
import { adjust, change, useRoute } from "../route";
import { colourName } from "../theme";

export interface Choice {
  value: string;
  label: string;
  help?: string;
}

export function Segments(props: {
  label: string;
  choices: Choice[];
  value: string;
  hrefOf: (value: string) => string;
}): JSX.Element {
  return (
    <nav class="segments" aria-label={props.label}>
      {props.choices.map(({ value, label, help }) => (
        <a href={props.hrefOf(value)} title={help} aria-current={value === props.value}>
          {label}
        </a>
      ))}
    </nav>
  );
}

export function Select(props: {
  label: string;
  choices: Choice[];
  value: string;
  onChoose: (value: string) => void;
}): JSX.Element {
  // After a click, the keys belong to the page again.
  const wasClicked = useRef(false);
  const onChange = ({ currentTarget }: JSX.TargetedEvent<HTMLSelectElement>): void => {
    props.onChoose(currentTarget.value);
    if (wasClicked.current) currentTarget.blur();
  };
  return (
    <label>
      {props.label}
      <select
        aria-label={props.label}
        value={props.value}
        onChange={onChange}
        onPointerDown={() => (wasClicked.current = true)}
        onKeyDown={() => (wasClicked.current = false)}
      >
        {props.choices.map(({ value, label }) => (
          <option value={value}>{label}</option>
        ))}
      </select>
    </label>
  );
}

/** Turns a parameter of the page on and off, and makes the changes of `also`. */
export function Switch(props: {
  name: string;
  /** What it is while it is on. */
  value?: string;
  help: string;
  also?: Arguments;
  children: ComponentChildren;
}): JSX.Element {
  const isOn = useRoute().params.has(props.name);
  const flip = (): void =>
    change({ ...props.also, [props.name]: isOn ? null : (props.value ?? 1) });
  return (
    <button class="button" title={props.help} aria-pressed={isOn} onClick={flip}>
      {props.children}
    </button>
  );
}

/** Edits the page's parameter `search`. */
export function Search({ label, also }: { label: string; also?: Arguments }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => input.current?.select() });
  const leave = ({ key }: KeyboardEvent): void => {
    if (key === "Enter" || key === "Escape")
      document.querySelector<HTMLElement>("main .scroller")?.focus();
  };
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={`${label}  /`}
      spellcheck={false}
      value={useRoute().params.get("search") ?? ""}
      onInput={(event) => adjust({ ...also, search: event.currentTarget.value })}
      onKeyDown={leave}
    />
  );
}

export function Swatch({ sort, name }: { sort: "state" | "cause"; name: string }): JSX.Element {
  return <span class="swatch" style={{ background: `var(--${colourName(sort, name)})` }} />;
}
