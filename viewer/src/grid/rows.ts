// The body of a grid. It changes on every frame of a scroll, so it is kept as a pool of elements that
// are rewritten only where they differ, and not rendered through Preact.
import type { Cell } from "../api";
import { briefName, formatCell, isFigure } from "../format";
import { type Column, ROW_HEIGHT } from "./layout";
import type { Area, GridSource, TileRow } from "./source";

const INDENT = 11;
const CHARACTER_WIDTH = 7.3;
const PADDING = 22;
const TWISTY_WIDTH = 18;
/** However deep a row is, this much of its column is left for its name. */
const LEAST_NAME_WIDTH = 190;

export interface Scene {
  source: GridSource;
  area: Area;
  columns: Column[];
  name: Column;
  top: number;
  left: number;
  selected: number;
}

function element(parent: Element, className: string, role?: string): HTMLDivElement {
  const child = parent.appendChild(document.createElement("div"));
  child.className = className;
  if (role) child.role = role;
  return child;
}

/** A name that has to be shortened is shown in full when it is pointed at. */
function fitName(node: HTMLElement, name: string, width: number): string {
  const brief = briefName(name, (width - PADDING) / CHARACTER_WIDTH);
  if (brief !== name || node.title) node.title = brief === name ? "" : name;
  return brief;
}

class CellView {
  private readonly node: HTMLDivElement;
  private readonly text: Text;
  private column?: Column;
  private cell?: Cell;
  private look = "";

  constructor(parent: Element) {
    this.node = element(parent, "cell", "gridcell");
    this.text = this.node.appendChild(new Text());
  }

  show(column: Column | undefined, cell: Cell | undefined): void {
    const hasMoved = column?.x !== this.column?.x || column?.group !== this.column?.group;
    if (!hasMoved && cell === this.cell) return;
    if (!column !== !this.column) this.node.hidden = !column;
    [this.column, this.cell] = [column, cell];
    if (!column) return;
    const { style } = this.node;
    const { unit } = column.info;
    if (hasMoved) {
      style.left = `${column.x}px`;
      style.width = `${column.width}px`;
      this.node.ariaColIndex = String(column.index + 1);
    }
    const text = cell === undefined ? "" : cell === "" ? "·" : formatCell(cell, unit);
    this.text.data = fitName(this.node, text, unit === "function" ? column.width : Infinity);
    const hasBar = isFigure(unit) && typeof cell === "number" && cell > 0;
    const isNothing = !cell && (isFigure(unit) || cell === null);
    const look = `cell ${unit} ${hasBar ? "barred" : isNothing ? "nothing" : ""}`;
    if (look !== this.look) this.node.className = this.look = look;
    if (hasBar)
      style.backgroundSize = `${Math.min(cell / column.group.largest, 1) * (column.width - 8)}px 16px`;
  }
}

class RowView {
  readonly node: HTMLDivElement;
  private readonly name: HTMLDivElement;
  private readonly twisty: HTMLDivElement;
  private readonly label: HTMLDivElement;
  private readonly strip: HTMLDivElement;
  private readonly cells: CellView[] = [];
  private row?: TileRow;
  private position = -1;
  private isSelected = false;
  private nameColumn?: Column;

  constructor(parent: Element) {
    this.node = element(parent, "row", "row");
    this.name = element(this.node, "name", "rowheader");
    this.twisty = element(this.name, "twisty");
    this.label = element(this.name, "clip");
    this.strip = element(element(this.node, "strip"), "cells");
  }

  show(scene: Scene, position: number, slots: (Column | undefined)[]): void {
    const { source, area } = scene;
    if (position !== this.position) {
      this.node.id = `row-${position}`;
      this.node.ariaRowIndex = String(position + 2);
    }
    this.position = position;
    this.node.style.transform = `translateY(${position * ROW_HEIGHT - scene.top}px)`;
    this.strip.style.transform = `translateX(${-scene.left}px)`;
    if (this.isSelected !== (position === scene.selected))
      this.node.ariaSelected = String((this.isSelected = !this.isSelected));
    this.showName(
      scene,
      source.row(position, area.firstColumn) ?? source.row(position, area.endColumn - 1),
    );
    for (const [slot, column] of slots.entries()) {
      this.cells[slot] ??= new CellView(this.strip);
      this.cells[slot].show(column, column && source.cell(position, column.index));
    }
  }

  private showName({ source, name }: Scene, row: TileRow | undefined): void {
    if (row === this.row && name === this.nameColumn) return;
    [this.row, this.nameColumn] = [row, name];
    const indent = Math.min((row?.depth ?? 0) * INDENT, name.width - LEAST_NAME_WIDTH);
    this.name.style.width = `${name.width}px`;
    const room = name.width - (source.shape.is_tree ? indent + TWISTY_WIDTH : 0);
    const text = row ? formatCell(row.name, name.info.unit) : "";
    this.label.textContent = fitName(this.label, text, room);
    this.twisty.hidden = !source.shape.is_tree;
    this.twisty.style.marginLeft = `${Math.max(indent, 0)}px`;
    this.node.ariaLevel = row && source.shape.is_tree ? String(row.depth + 1) : null;
    this.node.ariaExpanded = typeof row?.is_open === "boolean" ? String(row.is_open) : null;
  }
}

export class Rows {
  private readonly views: RowView[] = [];
  private columnSlots = 0;

  constructor(private readonly parent: Element) {}

  /** A row or a column keeps its slot for as long as it is in sight. */
  show(scene: Scene): void {
    const { firstRow, endRow } = scene.area;
    while (this.views.length < endRow - firstRow) this.views.push(new RowView(this.parent));
    this.columnSlots = Math.max(this.columnSlots, scene.columns.length);
    const slots = new Array<Column | undefined>(this.columnSlots).fill(undefined);
    for (const column of scene.columns) slots[column.index % this.columnSlots] = column;
    for (let position = firstRow; position < firstRow + this.views.length; position++) {
      const view = this.views[position % this.views.length];
      if (view && view.node.hidden !== position >= endRow) view.node.hidden = position >= endRow;
      if (position < endRow) view?.show(scene, position, slots);
    }
  }
}
