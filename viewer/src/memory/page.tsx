import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { address, type Arguments } from "../api";
import { filterArguments, memoryKeys } from "../filter";
import { capitalise, formatCount } from "../format";
import { clamp, useAnswer, useRecording, useShortcuts } from "../hooks";
import { Search, Segments, Switch } from "../parts/controls";
import { Empty, Failure, Notes, Sentence } from "../parts/messages";
import { adjust, change, link, linkHere, listOf, NO_ROWS, toggle, useRoute } from "../route";
import { SpotCard } from "./card";
import type { Spots } from "./report";
import "./memory.css";

const CARDS_AT_ONCE = 10;
const LAST_ROW = 2 ** 32 - 1;
export const MEMORY_VIEWS = { sharing: "Contended lines", memory: "Hottest memory" };

export function ByObject(): JSX.Element {
  return (
    <Switch name="by" value="object" help="Merge the cache lines of each object" also={NO_ROWS}>
      By object
    </Switch>
  );
}

function Toolbar({ view, args }: { view: string; args: Arguments }): JSX.Element {
  const { views } = useRecording();
  return (
    <div class="toolbar">
      <Segments
        label="Views"
        choices={Object.entries(MEMORY_VIEWS).map(([value, label]) => ({
          value,
          label,
          help: views.find(({ name }) => name === value)?.help,
        }))}
        value={view}
        hrefOf={(value) => linkHere({ view: value, ...NO_ROWS })}
      />
      <ByObject />
      <span class="spacer" />
      <Search label="Search" also={NO_ROWS} />
      <a class="button" href={link("grid", args)} title="Sort these rows, or save them as CSV">
        As a table
      </a>
    </div>
  );
}

function Pager({ first, count }: { first: number; count: number }): JSX.Element | null {
  const end = Math.min(first + CARDS_AT_ONCE, count);
  const previous = (): void => {
    if (first > 0) change({ row: Math.max(first - CARDS_AT_ONCE, 0) || null });
  };
  const next = (): void => {
    if (end < count) change({ row: end });
  };
  useShortcuts({ ArrowLeft: previous, ArrowRight: next });
  if (first === 0 && end === count) return null;
  return (
    <nav class="pager" aria-label="Cards">
      <button class="button" title="Previous (←)" aria-disabled={first === 0} onClick={previous}>
        Previous
      </button>
      {formatCount(first + 1)}–{formatCount(end)} of {formatCount(count)}
      <button class="button" title="Next (→)" aria-disabled={end === count} onClick={next}>
        Next
      </button>
    </nav>
  );
}

/** The engine's notes say whether there is none, or it was not measured. */
function Nothing({ view, notes }: { view: string; notes: string[] }): JSX.Element {
  const { params } = useRoute();
  if (params.get("search"))
    return (
      <Empty title="No memory has that text">
        <a href={linkHere({ search: null })}>Clear the search</a>
      </Empty>
    );
  return (
    <Empty title={view === "sharing" ? "No contended cache lines to show" : "No memory to show"}>
      <Sentence text={notes.join(" ")} />{" "}
      {view === "sharing" && (
        <a href={linkHere({ view: "memory", ...NO_ROWS })}>See the hottest memory.</a>
      )}
    </Empty>
  );
}

export function MemoryPage(): JSX.Element {
  const route = useRoute();
  const { params } = route;
  const recording = useRecording();
  const view = params.get("view") === "memory" ? "memory" : "sharing";
  const args = { view, by: params.get("by"), search: params.get("search") };
  const filter = filterArguments(route, memoryKeys(recording));
  const first = clamp(Math.floor(Number(params.get("row")) || 0), 0, LAST_ROW);
  const url = address("grid/rows", { ...args, ...filter, row: first, rows: CARDS_AT_ONCE });
  const { data: spots, error, isStale } = useAnswer<Spots>(url);

  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    scroller.current?.scrollTo(0, 0);
    // The arrow keys scroll what has the focus.
    if (!document.activeElement?.matches("input, .toolbar *, .pager *")) scroller.current?.focus();
    if (spots && spots.count > 0 && spots.rows.length === 0) adjust(NO_ROWS);
  }, [spots]);

  const toggled = listOf(params.get("toggled"));
  const hasConditions = [filter.filter].flat().length > 0;
  return (
    <>
      <Toolbar view={view} args={args} />
      <Notes notes={spots?.count ? spots.notes : []} />
      <div class="stacked">
        {error && <Failure message={error} />}
        {spots?.count === 0 && !isStale && <Nothing view={view} notes={spots.notes} />}
        <div class="scroller" ref={scroller} tabIndex={-1}>
          <div class="spots">
            {spots?.rows.map((spot, index) => {
              const id = String(first + index);
              return (
                <SpotCard
                  spot={spot}
                  isUnfolded={toggled.includes(id)}
                  onToggle={() => adjust({ toggled: toggle(toggled, id).join(",") })}
                />
              );
            })}
          </div>
        </div>
      </div>
      <footer class="status">
        <span class="clip">
          {capitalise(recording.views.find(({ name }) => name === view)?.help ?? "")}.
          {hasConditions &&
            " The filter chooses the cards and their times; each keeps all its users."}
        </span>
        <span class="spacer" />
        {spots && spots.rows.length > 0 && <Pager first={first} count={spots.count} />}
      </footer>
    </>
  );
}
