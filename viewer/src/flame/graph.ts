// A flame graph as the server cuts it, and how it is drawn: roots on top, the widest first.
import { cutName } from "../format";
import type { Viewport } from "../hooks";
import { colour, colourName } from "../theme";

export const BOX_HEIGHT = 20;
const PADDING = 4;
const LEAST_LABELLED_WIDTH = 26;
const DIMMED = 0.28;

export interface Label {
  text: string;
  sort: string;
  id: number;
  matches: boolean;
  function: string | null;
  module: string | null;
}

export interface Cut {
  whole_ns: number;
  root_ns: number;
  matched_ns: number;
  root_depth: number;
  labels: Label[];
  boxes: [label: number, depth: number, offsetNs: number, totalNs: number, selfNs: number][];
}

export interface Box {
  label: Label;
  /** Row 0 is the whole. */
  row: number;
  /** As shares of the width. */
  x: number;
  width: number;
  totalNs: number;
  selfNs: number;
}

const WHOLE: Label = {
  text: "all",
  sort: "all",
  id: 0,
  matches: false,
  function: null,
  module: null,
};

/** The boxes of each row, from left to right. */
export function layOut(cut: Cut): Box[][] {
  const rows: Box[][] = [
    [{ label: WHOLE, row: 0, x: 0, width: 1, totalNs: cut.whole_ns, selfNs: 0 }],
  ];
  for (const [label, depth, offsetNs, totalNs, selfNs] of cut.boxes) {
    const [x, width] = [offsetNs / cut.root_ns, Math.min(totalNs / cut.root_ns, 1)];
    (rows[depth + 1] ??= []).push({
      label: cut.labels[label] ?? WHOLE,
      row: depth + 1,
      x,
      width,
      totalNs,
      selfNs,
    });
  }
  return rows;
}

export function boxAt(rows: Box[][], row: number, x: number): Box | undefined {
  return rows[row]?.find((box) => x >= box.x && x < box.x + box.width);
}

export function parentOf(rows: Box[][], box: Box): Box | undefined {
  return boxAt(rows, box.row - 1, box.x + box.width / 2);
}

/** The parameter `zoom` that makes `box` fill the width. */
export function zoomOf(rows: Box[][], box: Box): string {
  const ids = [];
  for (let next: Box | undefined = box; next?.row; next = parentOf(rows, next))
    ids.push(next.label.id.toString(36));
  return ids.reverse().join(".");
}

function fillOf({ sort, text, id }: Label): string {
  if (sort === "cause") return colour(colourName("cause", text));
  if (sort === "user") return colour(id % 3 ? `flame-user-${id % 3}` : "flame-user");
  return colour(`flame-${sort}`) || colour("flame-other");
}

export function draw(
  context: CanvasRenderingContext2D,
  rows: Box[][],
  { top, width, height }: Viewport,
  marks: { rootRow: number; isSearched: boolean; selected?: Box },
): void {
  context.font = `12px ${colour("mono")}`;
  const characterWidth = context.measureText("m").width;
  for (const box of rows
    .slice(Math.floor(top / BOX_HEIGHT), Math.ceil((top + height) / BOX_HEIGHT))
    .flat()) {
    const { label } = box;
    const [x, y, boxWidth] = [box.x * width, box.row * BOX_HEIGHT - top, box.width * width];
    const isDimmed = marks.isSearched ? !label.matches : box.row < marks.rootRow;
    context.globalAlpha = isDimmed ? DIMMED : 1;
    context.fillStyle = fillOf(label);
    context.fillRect(x, y, Math.max(boxWidth - 1, 0.6), BOX_HEIGHT - 1);
    context.globalAlpha = 1;
    if (box === marks.selected || (marks.isSearched && label.matches)) {
      context.strokeStyle = colour(box === marks.selected ? "text" : "accent");
      context.lineWidth = 1.5;
      context.strokeRect(x + 0.75, y + 0.75, Math.max(boxWidth - 2.5, 0.1), BOX_HEIGHT - 2.5);
    }
    if (boxWidth < LEAST_LABELLED_WIDTH) continue;
    const room = Math.floor((boxWidth - 2 * PADDING) / characterWidth);
    context.fillStyle = colour(isDimmed ? "muted" : label.sort === "cause" ? "on-cause" : "text");
    context.fillText(cutName(label.text, room), x + PADDING, y + BOX_HEIGHT / 2);
  }
}
