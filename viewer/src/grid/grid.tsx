// A grid whose cost depends on the window, and not on the data.
import type { JSX } from "preact";
import { type MutableRef, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { clamp, drag, useRecording, useShortcuts, useViewport } from "../hooks";
import { Failure } from "../parts/messages";
import { useStore } from "../store";
import { isDark } from "../theme";
import { drawCells, textOf } from "./cells";
import { Heading, UnfoldMenu } from "./header";
import {
  type Column,
  columnsBetween,
  HEADER_HEIGHT,
  infoOf,
  placeGroups,
  ROW_HEIGHT,
  type Scene,
  scrollScale,
  widthOf,
} from "./layout";
import { Rows } from "./rows";
import type { Area, GridSource, TileRow } from "./source";

const LEAST_NAME_WIDTH = 120;
const ARROW_STEP = 104;
const MENU_WIDTH = 260;

export interface GridProps {
  source: GridSource;
  /** Is kept up to date, for whoever opens the next source. */
  area: MutableRef<Area>;
  selected: number;
  onSelect: (position: number) => void;
  /** Told the selected row, once that is known. */
  onSelected: (row: TileRow) => void;
  onToggle: (row: TileRow) => void;
  onOpen: () => void;
}

function useNameColumn(source: GridSource, windowWidth: number): [Column, (width: number) => void] {
  const recording = useRecording();
  const [chosenWidth, setWidth] = useState<number | null>(null);
  const group = source.shape.columns[0] ?? {
    name: "",
    largest: 0,
    can_unfold: false,
    unfolded_by: null,
    parts: 0,
  };
  const info = infoOf(recording, group.name);
  const share = source.shape.is_tree
    ? 0.55
    : info.unit === "function" || group.name === "title"
      ? 0.36
      : 0.24;
  const width = Math.round(
    clamp(chosenWidth ?? windowWidth * share, LEAST_NAME_WIDTH, windowWidth - LEAST_NAME_WIDTH),
  );
  return [
    useMemo(() => ({ index: 0, group, info, part: 0, x: 0, width }), [source, width]),
    setWidth,
  ];
}

/** All of a name or a text, which its cell may have no room for. */
function textUnder(scene: Scene, { clientX, clientY, currentTarget }: MouseEvent): string {
  const { left, top } = (currentTarget as Element).getBoundingClientRect();
  const x = clientX - left - scene.name.width;
  const position = Math.floor((clientY - top + scene.top) / ROW_HEIGHT);
  if (x < 0) return textOf(scene.source.row(position, scene.area.firstColumn)?.name, scene.name);
  const column = scene.columns.findLast((each) => each.x <= x + scene.left);
  const cell = column && scene.source.cell(position, column.index);
  return typeof cell === "string" ? cell : "";
}

export function Grid(props: GridProps): JSX.Element {
  const { source, selected } = props;
  const { shape } = source;
  const recording = useRecording();
  const [scroller, viewport] = useViewport();
  const body = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const rows = useRef<Rows>();
  const [menuColumn, setMenuColumn] = useState<Column | null>(null);
  const [name, setNameWidth] = useNameColumn(source, viewport.width);
  const wholes = useMemo(() => placeGroups(recording, shape), [shape]);
  const [version, dark] = [useStore(source.version), useStore(isDark)];

  const [height, scale] = scrollScale(shape.rows, viewport);
  const width = name.width + wholes.reduce((sum, whole) => sum + widthOf(whole), 0);
  const bodyHeight = viewport.height - HEADER_HEIGHT;
  const top = Math.round(viewport.top * scale);
  const left = Math.round(viewport.left);
  const cellsWidth = Math.max(viewport.width - name.width, 0);
  const columns = columnsBetween(wholes, left, left + cellsWidth);
  const area = {
    firstRow: Math.min(Math.floor(top / ROW_HEIGHT), shape.rows),
    endRow: Math.min(Math.ceil((top + bodyHeight) / ROW_HEIGHT), shape.rows),
    firstColumn: columns[0]?.index ?? 0,
    endColumn: (columns.at(-1)?.index ?? 0) + 1,
  };
  const selectedRow = source.row(selected, area.firstColumn);

  const scene = {
    source,
    area,
    columns,
    name,
    selected,
    top,
    left,
    width: cellsWidth,
    height: bodyHeight,
  };

  useLayoutEffect(() => {
    if (!body.current || bodyHeight <= 0) return;
    props.area.current = area;
    source.show(area);
    rows.current ??= new Rows(body.current);
    rows.current.show(scene);
  });
  useLayoutEffect(() => {
    if (bodyHeight > 0) drawCells(canvas.current, scene);
  }, [source, version, dark, top, left, cellsWidth, bodyHeight]);
  useLayoutEffect(() => {
    if (scroller.current && bodyHeight > 0)
      scroller.current.scrollTop =
        clamp(top, (selected + 1) * ROW_HEIGHT - bodyHeight, selected * ROW_HEIGHT) / scale;
  }, [selected, source.args.sort, source.args.reversed, source.args.search, bodyHeight > 0]);
  useLayoutEffect(() => selectedRow && props.onSelected(selectedRow), [source, selectedRow?.id]);
  useLayoutEffect(() => {
    if (!document.activeElement?.matches("input, select")) scroller.current?.focus();
  }, []);

  const move = (rowCount: number) => () =>
    props.onSelect(clamp(selected + rowCount, 0, shape.rows - 1));
  const sideways = (direction: number) => () => {
    if (selectedRow?.is_open === direction < 0 && left === 0) props.onToggle(selectedRow);
    else scroller.current?.scrollBy(direction * ARROW_STEP, 0);
  };
  const page = Math.floor(bodyHeight / ROW_HEIGHT) - 1;
  useShortcuts({
    ArrowDown: move(1),
    ArrowUp: move(-1),
    PageDown: move(page),
    PageUp: move(-page),
    End: move(Infinity),
    Home: move(-Infinity),
    ArrowLeft: sideways(-1),
    ArrowRight: sideways(1),
    Enter: props.onOpen,
  });
  const onClick = ({ target }: MouseEvent): void => {
    if (!(target instanceof Element)) return;
    const position = Number(target.closest(".row")?.ariaRowIndex) - 2;
    const row = source.row(position, area.firstColumn);
    if (row) props.onSelect(position);
    if (row && row.is_open !== null && target.matches(".twisty")) props.onToggle(row);
  };
  const heading = { shape, isReversed: Boolean(source.args.reversed), onMenu: setMenuColumn };
  const labels = columns.map(({ index }) => source.partLabel(index));
  const headings = useMemo(
    () =>
      columns.map((column, place) => (
        <Heading column={column} label={labels[place]} {...heading} />
      )),
    [source, area.firstColumn, labels.join()],
  );
  return (
    <>
      <div
        ref={scroller}
        class={`scroller grid${name.info.unit === "function" || shape.is_tree ? " of-code" : ""}`}
        role={shape.is_tree ? "treegrid" : "grid"}
        aria-rowcount={shape.rows + 1}
        aria-colcount={source.columnCount}
        aria-activedescendant={`row-${selected}`}
        tabIndex={0}
      >
        <div style={{ width, height, minWidth: "100%", minHeight: "100%" }}>
          <div
            class="window"
            style={{
              width: viewport.width,
              height: viewport.height,
              "--name-width": `${name.width}px`,
            }}
          >
            <div class="head" role="row" aria-rowindex={1}>
              <div class="name">
                <Heading column={name} {...heading} />
                <div
                  class="handle"
                  onPointerDown={(event) => drag(event, (dx) => setNameWidth(name.width + dx))}
                />
              </div>
              <div class="strip">
                <div class="cells" style={{ transform: `translateX(${-left}px)` }}>
                  {headings}
                </div>
              </div>
            </div>
            <div
              ref={body}
              class="body"
              role="rowgroup"
              onClick={onClick}
              onDblClick={({ target }) =>
                target instanceof Element &&
                target.closest(".row") &&
                !target.matches(".twisty") &&
                props.onOpen()
              }
              onMouseMove={(event) => (event.currentTarget.title = textUnder(scene, event))}
            />
            <canvas ref={canvas} aria-hidden style={{ width: cellsWidth, height: bodyHeight }} />
          </div>
        </div>
      </div>
      {menuColumn && (
        <UnfoldMenu
          column={menuColumn}
          x={Math.min(name.width + menuColumn.x - left, viewport.width - MENU_WIDTH)}
          onClose={() => {
            setMenuColumn(null);
            scroller.current?.focus();
          }}
        />
      )}
      {source.error && <Failure message={source.error} />}
    </>
  );
}
