// Where the rows and columns of a grid are. All rows are as high, and all parts of a column as wide,
// so nothing here depends on how many there are.
import type { ColumnInfo, Recording, Unit } from "../api";
import type { Viewport } from "../hooks";
import type { Area, ColumnGroup, GridSource, Shape } from "./source";

export const ROW_HEIGHT = 24;
export const HEADER_HEIGHT = 40;
/** Browsers cut off elements that are much higher. */
const HEIGHT_LIMIT = 8e6;

const WIDTHS: Partial<Record<Unit, number>> = {
  text: 170,
  function: 230,
  file: 150,
  code: 420,
  address: 140,
};
const FIGURE_WIDTH = 88;
const PART_WIDTH = 104;
const HEADING_CHARACTER_WIDTH = 7;
const HEADING_MARGIN = 44;
const UNKNOWN_COLUMN: ColumnInfo = { heading: "", unit: "text", help: "" };

export interface Column {
  index: number;
  group: ColumnGroup;
  info: ColumnInfo;
  /** From 1; 0 is the whole. */
  part: number;
  /** From the edge of the frozen column. */
  x: number;
  width: number;
}

/** What is in sight. The pixels are those of the cells, less the frozen column and the header. */
export interface Scene extends Viewport {
  source: GridSource;
  area: Area;
  columns: Column[];
  name: Column;
  selected: number;
}

export function infoOf(recording: Recording, name: string): ColumnInfo {
  return recording.columns[name] ?? UNKNOWN_COLUMN;
}

/** Each group but the first, as the column of its whole. */
export function placeGroups(recording: Recording, shape: Shape): Column[] {
  let [index, x] = [1, 0];
  return shape.columns.slice(1).map((group) => {
    const info = infoOf(recording, group.name);
    const headingWidth = info.heading.length * HEADING_CHARACTER_WIDTH + HEADING_MARGIN;
    const column = {
      index,
      group,
      info,
      part: 0,
      x,
      width: Math.max(WIDTHS[info.unit] ?? FIGURE_WIDTH, headingWidth),
    };
    index += 1 + group.parts;
    x += widthOf(column);
    return column;
  });
}

export function widthOf(whole: Column): number {
  return whole.width + whole.group.parts * PART_WIDTH;
}

export function columnsBetween(wholes: Column[], left: number, right: number): Column[] {
  const columns = [];
  for (const whole of wholes) {
    const partsX = whole.x + whole.width;
    if (whole.x < right && partsX > left) columns.push(whole);
    const first = Math.max(Math.floor((left - partsX) / PART_WIDTH), 0);
    const end = Math.min(Math.ceil((right - partsX) / PART_WIDTH), whole.group.parts);
    for (let part = first; part < end; part++) {
      const x = partsX + part * PART_WIDTH;
      columns.push({
        ...whole,
        index: whole.index + part + 1,
        part: part + 1,
        x,
        width: PART_WIDTH,
      });
    }
  }
  return columns;
}

/** The height to scroll through, and how many pixels of rows pass for each of it. */
export function scrollScale(rows: number, { height }: Viewport): [height: number, scale: number] {
  const full = HEADER_HEIGHT + rows * ROW_HEIGHT;
  return full <= HEIGHT_LIMIT
    ? [full, 1]
    : [HEIGHT_LIMIT, (full - height) / (HEIGHT_LIMIT - height)];
}
