// Lines of source or instructions, with their cost. Only those in sight are rendered.
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { formatSeconds } from "../format";
import { act, clamp, range, useRecording, useShortcuts, useViewport } from "../hooks";

const LINE_HEIGHT = 20;
const COSTS = ["self_s", "total_s", "wait_s"] as const;

export interface Line {
  self_s: number;
  total_s: number;
  wait_s: number | null;
  function: string;
  file: string | null;
  line: number | null;
}

export interface ListingProps<T extends Line> {
  title: string;
  lines: T[];
  /** What a run of lines has in common, such as their file. */
  sectionOf: (line: T) => string;
  render: (line: T) => ComponentChildren;
  /** Whether it belongs to the chosen source line. */
  isLinked: (line: T) => boolean;
  /** Is kept in sight, and is where the arrow keys start. */
  current?: T;
  /** While neither has the focus. */
  takesKeys: boolean;
  onChoose: (line: T) => void;
}

function withSections<T extends Line>({ lines, sectionOf }: ListingProps<T>): (T | string)[] {
  return lines.flatMap((line, index) => {
    const previous = lines[index - 1];
    return previous && sectionOf(previous) === sectionOf(line) ? [line] : [sectionOf(line), line];
  });
}

export function Listing<T extends Line>(props: ListingProps<T>): JSX.Element {
  const { lines, current } = props;
  const { columns } = useRecording();
  const [scroller, { top, height }] = useViewport();
  const items = withSections(props);
  const largest = COSTS.map((cost) =>
    lines.reduce((most, line) => Math.max(most, line[cost] ?? 0), 0),
  );
  const costs = COSTS.map((name, index) => ({ name, largest: largest[index] ?? 0 })).filter(
    (cost) => cost.largest > 0 || cost.name === "total_s",
  );
  useLayoutEffect(() => {
    const y = current ? items.indexOf(current) * LINE_HEIGHT : 0;
    if (current && height > 0 && (y < top || y + LINE_HEIGHT > top + height))
      scroller.current?.scrollTo({ top: y - height / 3 });
  }, [current, height > 0]);

  const move = (count: number) => () => {
    const next = lines[clamp((current ? lines.indexOf(current) : -1) + count, 0, lines.length - 1)];
    if (next) props.onChoose(next);
  };
  const page = Math.floor(height / LINE_HEIGHT) - 1;
  const actions = {
    ArrowDown: move(1),
    ArrowUp: move(-1),
    PageDown: move(page),
    PageUp: move(-page),
  };
  useShortcuts(props.takesKeys ? actions : {});
  const first = Math.max(Math.floor(top / LINE_HEIGHT) - page, 0);
  const end = Math.min(Math.ceil((top + height) / LINE_HEIGHT) + page, items.length);
  return (
    <>
      <header class="line">
        {costs.map(({ name }) => (
          <span class="cost" title={columns[name]?.help}>
            {columns[name]?.heading}
          </span>
        ))}
        <b>{props.title}</b>
      </header>
      <div
        ref={scroller}
        class="scroller"
        role="listbox"
        aria-label={props.title}
        aria-multiselectable
        tabIndex={0}
        onKeyDown={(event) => act(event, actions)}
      >
        <div
          class="lines"
          style={{ height: items.length * LINE_HEIGHT, paddingTop: first * LINE_HEIGHT }}
        >
          {range(first, end).map((index) => {
            const item = items[index];
            if (typeof item !== "object")
              return (
                <div key={index} class="line section">
                  {item}
                </div>
              );
            return (
              <div
                key={index}
                class="line"
                role="option"
                aria-selected={props.isLinked(item)}
                aria-current={item === current}
                onClick={() => props.onChoose(item)}
              >
                {costs.map(({ name, largest: most }) => (
                  <span
                    class={`cost ${name}`}
                    style={{ backgroundSize: `${(100 * (item[name] ?? 0)) / (most || 1)}% 16px` }}
                  >
                    {item[name] ? formatSeconds(item[name]) : ""}
                  </span>
                ))}
                {props.render(item)}
              </div>
            );
          })}
        </div>
      </div>
    </>
  );
}
