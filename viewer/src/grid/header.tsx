import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { isFigure } from "../format";
import { useRecording } from "../hooks";
import { change, listOf, useRoute } from "../route";
import type { Column } from "./layout";
import type { Shape } from "./source";

export interface HeadingProps {
  column: Column;
  shape: Shape;
  isReversed: boolean;
  /** Of a part. */
  label?: string | null;
  onMenu?: (column: Column) => void;
}

export function Heading({ column, shape, isReversed, label, onMenu }: HeadingProps): JSX.Element {
  const { group, info, part } = column;
  const isSorted = shape.sort === group.name && shape.sort_part === part;
  const descends = isFigure(info.unit) !== isReversed;
  const heading = info.heading || group.name;
  const sort = (): void =>
    change({
      sort: part ? `${group.name}@${part}` : group.name,
      reversed: isSorted && !isReversed ? 1 : null,
      row: null,
    });
  return (
    <div
      role="columnheader"
      aria-colindex={column.index + 1}
      aria-sort={isSorted ? (descends ? "descending" : "ascending") : undefined}
      class={`heading${isFigure(info.unit) ? " figure" : ""}${part ? " part" : ""}`}
      style={{ left: column.x, width: column.width }}
      title={`${group.name}: ${info.help}${label ? `\nOnly for ${label}` : ""}`}
    >
      {group.can_unfold && !part && (
        <button
          class="unfold"
          aria-label={`Unfold ${group.name}`}
          aria-haspopup="menu"
          aria-pressed={group.parts > 0}
          onClick={() => onMenu?.(column)}
        >
          {group.parts ? "−" : "+"}
        </button>
      )}
      <button class="sort" onClick={sort}>
        {part > 0 && <small>{heading}</small>}
        <span class="clip">{part ? label : heading}</span>
      </button>
    </div>
  );
}

export function UnfoldMenu(props: { column: Column; x: number; onClose: () => void }): JSX.Element {
  const { group, info } = props.column;
  const keys = Object.entries(useRecording().keys)
    .filter(([, key]) => key.unfolds)
    .map(([name]) => name);
  const { params } = useRoute();
  const menu = useRef<HTMLDivElement>(null);
  useEffect(() => menu.current?.querySelector("button")?.focus(), []);

  const unfold = (key: string | null): void => {
    const others = listOf(params.get("unfold")).filter(
      (item) => !item.startsWith(`${group.name}:`),
    );
    const sort = params.get("sort")?.replace(`${group.name}@`, "@").replace(/^@.*/, group.name);
    change({ unfold: [...others, ...(key ? [`${group.name}:${key}`] : [])].join(","), sort });
    props.onClose();
  };
  const onKey = (event: KeyboardEvent): void => {
    event.stopPropagation();
    const { activeElement: item } = document;
    const next = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling }[
      event.key
    ];
    if (next instanceof HTMLButtonElement) next.focus();
    if (event.key === "Escape") props.onClose();
  };
  const onLeave = ({ relatedTarget: next }: FocusEvent): void => {
    if (!(next instanceof Node && menu.current?.contains(next))) props.onClose();
  };
  return (
    <div
      ref={menu}
      class="popup menu"
      role="menu"
      style={{ left: props.x }}
      onKeyDown={onKey}
      onFocusOut={onLeave}
      onMouseDown={(event) => event.preventDefault()}
    >
      <p>
        <code>{group.name}</code>: {info.help}
      </p>
      {group.unfolded_by && (
        <button role="menuitem" onClick={() => unfold(null)}>
          Fold
        </button>
      )}
      {keys
        .filter((key) => key !== group.unfolded_by)
        .map((key) => (
          <button role="menuitem" onClick={() => unfold(key)}>
            Unfold by {key}
          </button>
        ))}
    </div>
  );
}
