// The rows of a grid, with their names. They change on every frame of a scroll, so they are a pool of
// elements that are rewritten only where they differ, and not rendered through Preact.
import { briefName, formatCell } from "../format";
import { textOf } from "./cells";
import { type Column, ROW_HEIGHT, type Scene } from "./layout";
import type { TileRow } from "./source";

const INDENT = 11;
const CHARACTER_WIDTH = 7.3;
const PADDING = 22;
const TWISTY_WIDTH = 18;
/** However deep a row is, this much of its column is left for its name. */
const LEAST_NAME_WIDTH = 190;

function element(parent: Element, className: string, role?: string): HTMLDivElement {
  const child = parent.appendChild(document.createElement("div"));
  child.className = className;
  if (role) child.role = role;
  return child;
}

/** The cells in sight, for those who cannot see the canvas. */
function describe({ source, columns }: Scene, position: number): string {
  const say = (column: Column): string => {
    const part = column.part ? ` of ${source.partLabel(column.index)}` : "";
    return `${column.info.heading}${part}: ${textOf(source.cell(position, column.index), column)}`;
  };
  return columns.map(say).join(", ");
}

class RowView {
  readonly node: HTMLDivElement;
  private readonly twisty: HTMLDivElement;
  private readonly text: Text;
  private row?: TileRow;
  private position = -1;
  private isSelected = false;
  private nameColumn?: Column;

  constructor(parent: Element) {
    this.node = element(parent, "row", "row");
    const name = element(this.node, "name", "rowheader");
    this.twisty = element(name, "twisty");
    this.text = element(name, "clip").appendChild(new Text());
  }

  show(scene: Scene, position: number): void {
    const { source, area } = scene;
    if (position !== this.position) {
      this.node.id = `row-${position}`;
      this.node.ariaRowIndex = String(position + 2);
    }
    this.position = position;
    this.node.style.top = `${position * ROW_HEIGHT - scene.top}px`;
    if (this.isSelected !== (position === scene.selected))
      this.node.ariaSelected = String((this.isSelected = !this.isSelected));
    this.node.ariaDescription = this.isSelected ? describe(scene, position) : null;
    this.showName(
      scene,
      source.row(position, area.firstColumn) ?? source.row(position, area.endColumn - 1),
    );
  }

  private showName({ source, name }: Scene, row: TileRow | undefined): void {
    if (row === this.row && name === this.nameColumn) return;
    [this.row, this.nameColumn] = [row, name];
    const isTree = source.shape.is_tree;
    const indent = Math.max(Math.min((row?.depth ?? 0) * INDENT, name.width - LEAST_NAME_WIDTH), 0);
    const room = name.width - PADDING - (isTree ? indent + TWISTY_WIDTH : 0);
    const text = row ? formatCell(row.name, name.info.unit) : "";
    this.text.data = briefName(text, room / CHARACTER_WIDTH);
    this.twisty.hidden = !isTree;
    if (!isTree) return;
    this.twisty.style.marginLeft = `${indent}px`;
    this.node.ariaLevel = row ? String(row.depth + 1) : null;
    this.node.ariaExpanded = typeof row?.is_open === "boolean" ? String(row.is_open) : null;
  }
}

export class Rows {
  private readonly views: RowView[] = [];

  constructor(private readonly parent: Element) {}

  /** A row keeps its element for as long as it is in sight. */
  show(scene: Scene): void {
    const { firstRow, endRow } = scene.area;
    while (this.views.length < endRow - firstRow) this.views.push(new RowView(this.parent));
    for (let position = firstRow; position < firstRow + this.views.length; position++) {
      const view = this.views[position % this.views.length];
      if (view && view.node.hidden !== position >= endRow) view.node.hidden = position >= endRow;
      if (position < endRow) view?.show(scene, position);
    }
  }
}
