// The cells of one grid, fetched in tiles as they come into sight. Only so many tiles are kept, so
// memory does not depend on the size of the grid.
import { address, type Arguments, type Cell, messageOf, requestJson } from "../api";
import { awaited, range } from "../hooks";
import { Store } from "../store";

export interface ColumnGroup {
  name: string;
  largest: number;
  can_unfold: boolean;
  unfolded_by: string | null;
  parts: number;
}

export interface Shape {
  rows: number;
  is_tree: boolean;
  /** The first names the rows. */
  columns: ColumnGroup[];
  sort: string | null;
  sort_part: number;
  focus: string | null;
  notes: string[];
}

export interface TileRow {
  id: number;
  depth: number;
  is_open: boolean | null;
  name: Cell;
  /** "" where a part has nothing of this row. */
  cells: Cell[];
}

export interface Tile {
  parts: (string | null)[];
  rows: TileRow[];
}

export interface Area {
  firstRow: number;
  endRow: number;
  firstColumn: number;
  endColumn: number;
}

const TILE_ROWS = 64;
const TILE_COLUMNS = 12;
const KEPT_TILES = 64;
/** More would only queue at the server, and be out of sight when they came. */
const REQUESTS_AT_ONCE = 2;
const MARGIN_ROWS = 24;
const MARGIN_COLUMNS = 4;

function tilesOver(first: number, end: number, count: number, size: number): number[] {
  return range(Math.floor(Math.max(first, 0) / size), Math.ceil(Math.min(end, count) / size));
}

export class GridSource {
  /** Changes when a tile in sight has come. */
  readonly version = new Store(0);
  readonly columnCount: number;
  error: string | null = null;
  private readonly tileColumns: number;
  private tiles = new Map<number, Tile>();
  private requested = new Set<number>();
  private seen: number[] = [];
  private wanted: number[] = [];

  private constructor(
    readonly args: Arguments,
    readonly shape: Shape,
  ) {
    this.columnCount = shape.columns.reduce((sum, { parts }) => sum + 1 + parts, 0);
    this.tileColumns = Math.ceil(this.columnCount / TILE_COLUMNS);
  }

  /** Resolves once `area` can be drawn, so that one grid gives way to the next without a blank. */
  static async open(args: Arguments, area: Area, signal: AbortSignal): Promise<GridSource> {
    const source = new GridSource(args, await requestJson<Shape>(address("grid", args), signal));
    await Promise.all(source.tilesIn(area, 0, 0).map((number) => source.load(number, signal)));
    return source;
  }

  /** `column` is any that is in sight, since each tile has the names of its rows. */
  row(row: number, column: number): TileRow | undefined {
    return this.tileAt(row, column)?.rows[row % TILE_ROWS];
  }

  cell(row: number, column: number): Cell | undefined {
    return this.row(row, column)?.cells[column % TILE_COLUMNS];
  }

  /** From any tile of that column, so that it stays while the rows change. */
  partLabel(column: number): string | null | undefined {
    for (const [number, { parts }] of this.tiles) {
      if (number % this.tileColumns === Math.floor(column / TILE_COLUMNS))
        return parts[column % TILE_COLUMNS];
    }
    return undefined;
  }

  show(area: Area): void {
    this.seen = this.tilesIn(area, 0, 0);
    this.wanted = [...new Set([...this.seen, ...this.tilesIn(area, MARGIN_ROWS, MARGIN_COLUMNS)])];
    this.loadWanted();
  }

  private tileAt(row: number, column: number): Tile | undefined {
    return this.tiles.get(
      Math.floor(row / TILE_ROWS) * this.tileColumns + Math.floor(column / TILE_COLUMNS),
    );
  }

  private tilesIn(area: Area, rows: number, columns: number): number[] {
    const across = tilesOver(
      area.firstColumn - columns,
      area.endColumn + columns,
      this.columnCount,
      TILE_COLUMNS,
    );
    const down = tilesOver(area.firstRow - rows, area.endRow + rows, this.shape.rows, TILE_ROWS);
    return down.flatMap((row) => across.map((column) => row * this.tileColumns + column));
  }

  private async load(number: number, signal?: AbortSignal): Promise<void> {
    const url = address("grid/cells", {
      ...this.args,
      row: Math.floor(number / this.tileColumns) * TILE_ROWS,
      rows: TILE_ROWS,
      column: (number % this.tileColumns) * TILE_COLUMNS,
      columns: TILE_COLUMNS,
    });
    this.tiles.set(number, await requestJson<Tile>(url, signal));
    for (const old of this.tiles.keys()) {
      if (this.tiles.size > KEPT_TILES && !this.wanted.includes(old)) this.tiles.delete(old);
    }
  }

  private loadWanted(): void {
    for (const number of this.wanted) {
      if (this.requested.size >= REQUESTS_AT_ONCE || this.error) return;
      if (this.tiles.has(number) || this.requested.has(number)) continue;
      this.requested.add(number);
      void (this.seen.includes(number) ? awaited(this.load(number)) : this.load(number))
        .catch((error: unknown) => (this.error = messageOf(error)))
        .then(() => {
          this.requested.delete(number);
          if (this.error || this.seen.includes(number)) this.version.set(this.version.value + 1);
          this.loadWanted();
        });
    }
  }
}
