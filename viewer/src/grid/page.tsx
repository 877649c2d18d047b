import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { address, type Arguments, encode, type Place, requestJson, type ViewInfo } from "../api";
import { filterArguments } from "../filter";
import { capitalise, counted } from "../format";
import { type Answer, useAnswer, useLoaded, useRecording, useShortcuts } from "../hooks";
import { ByObject, MEMORY_VIEWS } from "../memory/page";
import { Search, Segments, Select, Switch } from "../parts/controls";
import { Empty, Failure, Notes } from "../parts/messages";
import { Focus } from "../parts/picker";
import { callersLink, sourceLink } from "../parts/stack";
import {
  adjust,
  change,
  currentRoute,
  go,
  link,
  listOf,
  NO_ROWS,
  type Route,
  toggle,
  useRoute,
} from "../route";
import { Grid } from "./grid";
import { placeOf, type RowDetails, RowPane } from "./pane";
import { type Area, GridSource } from "./source";
import "./grid.css";

/** These have pages of their own. */
const OTHER_VIEWS = ["summary", "source", "asm"];
/** These come first; any other view of the engine follows. */
const FIRST_VIEWS = ["hotspots", "tree", "callers", "waits", "threads"];
const PARAMETERS = ["by", "focus", "module", "unfold", "sort", "reversed", "search", "toggled"];
const FIRST_AREA: Area = { firstRow: 0, endRow: 48, firstColumn: 0, endColumn: 16 };
/** While an arrow key is held, the pane waits. */
const PANE_DELAY_MS = 80;

export function viewOf({ params }: Route): string {
  return params.get("view") ?? "hotspots";
}

function Grouping({ view }: { view: ViewInfo }): JSX.Element {
  const keys = listOf(useRoute().params.get("by") ?? view.default_by);
  const choose = (index: number) => (key: string) =>
    change({
      by: keys.toSpliced(index, 1, key).filter(Boolean).join(","),
      sort: null,
      reversed: null,
      ...NO_ROWS,
    });
  const choicesAt = (index: number): string[] =>
    Object.entries(view.group_keys)
      .filter(([, partners]) => keys.every((other, at) => at === index || partners.includes(other)))
      .map(([key]) => key);
  const canGrow = choicesAt(keys.length).length > 0;
  return (
    <>
      {(canGrow ? [...keys, ""] : keys).map((key, index) => (
        <Select
          label={index ? "and" : "Group by"}
          value={key}
          choices={[...(index ? [""] : []), ...choicesAt(index)].map((value) => ({
            value,
            label: value || "–",
          }))}
          onChoose={choose(index)}
        />
      ))}
    </>
  );
}

function Toolbar({
  view,
  args,
  focus,
}: {
  view?: ViewInfo;
  args: Arguments;
  focus?: string | null;
}): JSX.Element {
  const recording = useRecording();
  const rank = ({ name }: ViewInfo): number =>
    FIRST_VIEWS.includes(name) ? FIRST_VIEWS.indexOf(name) : FIRST_VIEWS.length;
  const views = recording.views
    .filter(({ name }) => !OTHER_VIEWS.includes(name))
    .sort((a, b) => rank(a) - rank(b));
  const noPane = currentRoute().params.get("wide");
  return (
    <>
      <div class="toolbar">
        <Segments
          label="Views"
          choices={views.map(({ name, title, help }) => ({
            value: name,
            label: capitalise(title),
            help,
          }))}
          value={view?.name ?? ""}
          hrefOf={(name) => link("grid", { view: name, wide: noPane })}
        />
        <span class="spacer" />
        <Search label="Search" also={NO_ROWS} />
        <a
          class="button"
          href={address("grid/csv", args)}
          download={`${recording.file.replace(/\.weft$/, "")}.${view?.name}.csv`}
          title="Save these rows and columns"
        >
          CSV
        </a>
        <Switch name="wide" help="Hide the pane of stacks">
          Wide
        </Switch>
      </div>
      {view && view.name in MEMORY_VIEWS && (
        <div class="toolbar">
          <ByObject />
        </div>
      )}
      {view && (view.default_by ?? view.has_focus) && (
        <div class="toolbar">
          {view.default_by && <Grouping view={view} />}
          {view.has_focus && <Focus name={focus} shortcut="o" />}
        </div>
      )}
    </>
  );
}

/** The details of the row with this id, once it has been selected for a moment. */
function useDetails(source: GridSource | undefined, id: number | null): Answer<RowDetails> {
  const wanted =
    source && id !== null && source.shape.rows > 0
      ? address("grid/row", { ...source.args, id })
      : null;
  const [url, setUrl] = useState(wanted);
  useEffect(() => {
    const timer = setTimeout(() => setUrl(wanted), PANE_DELAY_MS);
    return () => clearTimeout(timer);
  }, [wanted]);
  return useAnswer<RowDetails>(url);
}

/** The pane, which tells of any failure, may still show an earlier row, so this asks for its own. */
async function openRow(
  source: GridSource,
  id: number,
  linkOf: (place: Place) => string,
): Promise<void> {
  const url = address("grid/row", { ...source.args, id });
  const place = placeOf(await requestJson<RowDetails>(url).catch(() => undefined));
  if (place) go(linkOf(place));
}

export function GridPage(): JSX.Element {
  const route = useRoute();
  const { params } = route;
  const view = useRecording().views.find(({ name }) => name === viewOf(route));
  const args: Arguments = {
    view: viewOf(route),
    ...filterArguments(route, view?.filter_keys ?? []),
    ...Object.fromEntries(PARAMETERS.map((name) => [name, params.get(name)])),
  };
  const area = useRef(FIRST_AREA);
  const { data: source, error } = useLoaded(encode(args), (_, signal) =>
    GridSource.open(
      args,
      params.has("row")
        ? area.current
        : { ...area.current, firstRow: 0, endRow: FIRST_AREA.endRow },
      signal,
    ),
  );
  const [selectedId, setSelectedId] = useState<number | null>(null);
  const details = useDetails(source, selectedId);
  const open = (linkOf: (place: Place) => string) => () => {
    if (source && selectedId !== null) void openRow(source, selectedId, linkOf);
  };
  const openCallers = open(callersLink);
  useShortcuts({ c: openCallers });

  const shape = source?.shape;
  const toolbar = useMemo(
    () => <Toolbar view={view} args={args} focus={shape?.focus} />,
    [encode(args), shape?.focus, link("grid", { wide: params.get("wide") })],
  );
  return (
    <>
      {toolbar}
      <Notes notes={shape?.notes ?? []} />
      <div class="split">
        <div class="stacked">
          {error && <Failure message={error} />}
          {shape?.rows === 0 && (
            <Empty
              title={params.get("search") ? "No row has that text" : "This view has no rows"}
            />
          )}
          {source && (
            <Grid
              key={encode({
                view: source.args.view,
                by: source.args.by,
                filter: source.args.filter,
                time: source.args.time,
                focus: source.args.focus,
              })}
              source={source}
              area={area}
              selected={Math.max(
                Math.min(Number(params.get("row")) || 0, source.shape.rows - 1),
                0,
              )}
              onSelect={(row) => adjust({ row })}
              onSelected={({ id }) => setSelectedId(id)}
              onToggle={({ id }) =>
                adjust({ toggled: toggle(listOf(params.get("toggled")), String(id)).join(",") })
              }
              onOpen={view?.has_focus ? openCallers : open(sourceLink)}
            />
          )}
        </div>
        {!params.has("wide") && Boolean(shape?.rows) && <RowPane {...details} />}
      </div>
      <footer class="status">
        {shape && (
          <span>
            {counted(shape.rows, "row")}, {counted(source.columnCount, "column")}
          </span>
        )}
        <span class="clip">{view && capitalise(view.help)}</span>
      </footer>
    </>
  );
}
