import type { FunctionComponent, JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { address, type Recording } from "../api";
import { filterKeys, laneKeys, memoryKeys } from "../filter";
import { FlamePage } from "../flame/page";
import { GridPage, viewOf } from "../grid/page";
import { pending, RecordingContext, useAnswer, useRecording, useShortcuts } from "../hooks";
import { MemoryPage } from "../memory/page";
import { Empty, Failure } from "../parts/messages";
import { TooltipLayer } from "../parts/tooltip";
import { go, link, linkBack, type Route, useRoute } from "../route";
import { SourcePage } from "../source/page";
import { useStore } from "../store";
import { SummaryPage } from "../summary/page";
import { isDark, switchTheme } from "../theme";
import { TimelinePage } from "../timeline/page";
import { FilterBar } from "./filter_bar";
import { Help } from "./help";
import "./shell.css";

interface Page {
  name: string;
  title: string;
  Body: FunctionComponent;
  /** Those of the filter that it can heed. */
  keys: (recording: Recording, route: Route) => string[];
}

const keysOf = (view: string) => (recording: Recording) => filterKeys(recording, view);

const PAGES: Page[] = [
  { name: "summary", title: "Summary", Body: SummaryPage, keys: keysOf("summary") },
  {
    name: "grid",
    title: "Grid",
    Body: GridPage,
    keys: (recording, route) => filterKeys(recording, viewOf(route)),
  },
  { name: "flame", title: "Flame graph", Body: FlamePage, keys: keysOf("tree") },
  { name: "timeline", title: "Timeline", Body: TimelinePage, keys: laneKeys },
  { name: "source", title: "Source", Body: SourcePage, keys: keysOf("source") },
  { name: "memory", title: "Memory", Body: MemoryPage, keys: memoryKeys },
];

function Progress(): JSX.Element {
  const isBusy = useStore(pending) > 0;
  return (
    <div
      class="progress"
      role="progressbar"
      aria-label="Working"
      aria-busy={isBusy}
      aria-hidden={!isBusy}
    />
  );
}

function ThemeButton(): JSX.Element {
  const label = useStore(isDark) ? "Light theme" : "Dark theme";
  return (
    <button class="icon" title={`${label} (t)`} aria-label={label} onClick={switchTheme}>
      ◐
    </button>
  );
}

function Header({ current }: { current: string }): JSX.Element {
  const recording = useRecording();
  return (
    <header>
      <a class="brand" href={link("summary")}>
        <img src="icon.svg" alt="" />
        Weft
      </a>
      <nav aria-label="Pages">
        {PAGES.map(({ name, title }, index) => (
          <a
            href={linkBack(name)}
            title={`${title} (${index + 1})`}
            aria-current={name === current && "page"}
          >
            {title}
          </a>
        ))}
      </nav>
      <span class="spacer" />
      <span class="clip muted">{recording.file}</span>
      <ThemeButton />
      <Help />
      <Progress />
    </header>
  );
}

function Shell(): JSX.Element {
  const recording = useRecording();
  const route = useRoute();
  const page = PAGES.find(({ name }) => name === route.page);
  useEffect(() => {
    document.title = `${recording.program} · ${page?.title ?? "Not found"} · Weft`;
  }, [page]);
  useShortcuts({
    ...Object.fromEntries(
      PAGES.map(({ name }, index) => [index + 1, () => name === route.page || go(linkBack(name))]),
    ),
    t: switchTheme,
  });
  // A pan changes the route in every frame, and only the filter changes these links.
  const header = useMemo(() => <Header current={route.page} />, [link(route.page)]);
  return (
    <div class="shell">
      {header}
      <FilterBar keys={page?.keys(recording, route) ?? []} />
      <main class="stacked">{page ? <page.Body /> : <Empty title="There is no such page" />}</main>
      <TooltipLayer />
    </div>
  );
}

export function App(): JSX.Element | null {
  const { data, error } = useAnswer<Recording>(address("recording"));
  if (error) return <Failure message={error} />;
  if (!data) return null;
  return (
    <RecordingContext.Provider value={data}>
      <Shell />
    </RecordingContext.Provider>
  );
}
