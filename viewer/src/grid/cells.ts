// The cells beside the frozen column. They are drawn, because a drag of the thumb changes all of them
// in every frame, and laying out as many elements takes longer than a frame lasts.
import type { Cell } from "../api";
import { briefName, formatCell, isFigure } from "../format";
import { clearedContext, colour } from "../theme";
import { type Column, ROW_HEIGHT, type Scene } from "./layout";

const PADDING = 8;
const BAR_MARGIN = 4;
const CODE_UNITS = ["function", "code", "address"];
const KEPT_FITS = 2000;

const fits = new Map<string, string>();

/** Empty only while it has not come. */
export function textOf(cell: Cell | undefined, { info }: Column): string {
  return cell === undefined ? "" : cell === "" ? "·" : formatCell(cell, info.unit);
}

function cut(context: CanvasRenderingContext2D, text: string, { info, width }: Column): string {
  const roomFor = (whole: string): number =>
    Math.floor((whole.length * (width - 2 * PADDING)) / context.measureText(whole).width);
  const brief = info.unit === "function" ? briefName(text, roomFor(text)) : text;
  const room = roomFor(brief);
  return brief.length > room ? `${brief.slice(0, room - 1)}…` : brief;
}

function fitted(context: CanvasRenderingContext2D, text: string, column: Column): string {
  const key = `${column.group.name} ${text}`;
  if (fits.size > KEPT_FITS) fits.clear();
  if (!fits.has(key)) fits.set(key, cut(context, text, column));
  return fits.get(key) ?? "";
}

function drawColumn(context: CanvasRenderingContext2D, scene: Scene, column: Column): void {
  const { source, area } = scene;
  const isNumeric = isFigure(column.info.unit);
  const x = column.x - scene.left;
  const isCode = CODE_UNITS.includes(column.info.unit);
  context.font = isCode ? `12px ${colour("mono")}` : `13px ${colour("font")}`;
  context.textAlign = isNumeric ? "right" : "left";
  let ink = "";
  const use = (name: string): void => {
    if (name !== ink) context.fillStyle = colour((ink = name));
  };
  for (let row = area.firstRow; row < area.endRow; row++) {
    const cell = source.cell(row, column.index);
    if (!isNumeric || typeof cell !== "number" || cell <= 0) continue;
    const length = Math.min(cell / column.group.largest, 1) * (column.width - 2 * BAR_MARGIN);
    const y = row * ROW_HEIGHT - scene.top + BAR_MARGIN;
    use("cell-bar");
    context.fillRect(x + BAR_MARGIN, y, length, ROW_HEIGHT - 2 * BAR_MARGIN - 1);
  }
  for (let row = area.firstRow; row < area.endRow; row++) {
    const cell = source.cell(row, column.index);
    const text = textOf(cell, column);
    const y = (row + 0.5) * ROW_HEIGHT - scene.top;
    use(cell === null || cell === "" || (isNumeric && !cell) ? "faint" : "text");
    if (isNumeric) context.fillText(text, x + column.width - PADDING, y);
    else if (text) context.fillText(fitted(context, text, column), x + PADDING, y);
  }
}

export function drawCells(canvas: HTMLCanvasElement | null, scene: Scene): void {
  const context = clearedContext(canvas, scene.width, scene.height);
  if (context) for (const column of scene.columns) drawColumn(context, scene, column);
}
