// Draws the timeline from the latest picture, stretched to wherever the user has gone since.
import type { Range } from "../filter";
import { cutName, formatInstant, formatSeconds } from "../format";
import type { Viewport } from "../hooks";
import { colour } from "../theme";
import { LANE_HEIGHT, type Picture } from "./picture";

export const RULER_HEIGHT = 22;
export const UTILISATION_HEIGHT = 56;
/** The ruler, the utilisation and the critical path, which do not scroll. */
export const PINNED_HEIGHT = RULER_HEIGHT + UTILISATION_HEIGHT + LANE_HEIGHT + 3;
const LEAST_TICK_GAP = 110;
const MARK_HEIGHT = 16;
const MARK_ROOM = 30;
/** How far a label may give way to the one before it. */
const MARK_SLACK = 120;
const ARROW_HEAD = 4;
const SHAFT_OPACITY = 0.45;
const CAPTION_PADDING = 4;
const LEAST_CAPTION_LENGTH = 4;

export interface Mark {
  time_s: number;
  paused_s: number;
  mark: string;
}

export interface Scene {
  marks: Mark[];
  context: CanvasRenderingContext2D;
  picture: Picture;
  shown: Range;
  /** Of the canvas. */
  viewport: Viewport;
  /** The chosen state, and its lane. */
  chosen: (Range & { lane: number }) | null;
}

export function labelOf({ paused_s, mark }: Mark): string {
  return paused_s ? `paused for ${formatSeconds(paused_s)}` : mark;
}

function xOf({ shown, viewport }: Scene, ns: number): number {
  return ((ns - shown.from) / (shown.to - shown.from)) * viewport.width;
}

function yOf({ viewport }: Scene, lane: number): number {
  return PINNED_HEIGHT + lane * LANE_HEIGHT - viewport.top;
}

function drawRuler(scene: Scene): void {
  const { context, shown, viewport } = scene;
  const least = ((shown.to - shown.from) * LEAST_TICK_GAP) / viewport.width;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  context.font = `11px ${colour("font")}`;
  for (let tick = Math.floor(shown.from / step) * step; tick < shown.to; tick += step) {
    const x = Math.round(xOf(scene, tick));
    context.fillStyle = colour("line");
    context.fillRect(x, 4, 1, viewport.height);
    context.fillStyle = colour("muted");
    if (x >= 0) context.fillText(formatInstant(tick, step), x + 5, RULER_HEIGHT / 2 + 1);
  }
  context.fillStyle = colour("line");
  context.fillRect(0, RULER_HEIGHT + 1, viewport.width, 1); // all CPUs
  context.fillRect(0, PINNED_HEIGHT - 1, viewport.width, 1);
}

/** Draws `height` rows of the bitmap, from `top`, at `y`. */
function drawStrip(scene: Scene, top: number, height: number, y: number): void {
  const { order, bitmap } = scene.picture;
  const x = xOf(scene, order.from);
  if (height > 0)
    scene.context.drawImage(
      bitmap,
      0,
      top,
      order.width,
      height,
      x,
      y,
      xOf(scene, order.to) - x,
      height,
    );
}

/** Black or white, whichever can be read on #rrggbb. */
function inkOn(background = ""): string {
  const green = parseInt(background.slice(3, 5), 16);
  return green > 0x90 ? "#11161dd0" : "#ffffffd8";
}

function drawCaptions(scene: Scene): void {
  const { context, picture, viewport } = scene;
  context.font = `10.5px ${colour("mono")}`;
  const characterWidth = context.measureText("m").width;
  for (const [index, { captions }] of picture.lanes.entries()) {
    const y = yOf(scene, picture.order.firstLane + index + 0.5);
    if (y < PINNED_HEIGHT - LANE_HEIGHT || y > viewport.height + LANE_HEIGHT) continue;
    for (const [from, to, state, text] of captions) {
      const left = Math.max(xOf(scene, from), 0) + CAPTION_PADDING;
      const right = Math.min(xOf(scene, to), viewport.width) - CAPTION_PADDING;
      const room = Math.floor((right - left) / characterWidth);
      context.fillStyle = inkOn(picture.order.colours[state]);
      if (room >= LEAST_CAPTION_LENGTH) context.fillText(cutName(text, room), left, y);
    }
  }
}

function drawArrows(scene: Scene): void {
  const { context } = scene;
  const [shafts, heads] = [new Path2D(), new Path2D()];
  for (const [wakeNs, fromLane, toLane] of scene.picture.arrows ?? []) {
    const x = Math.round(xOf(scene, wakeNs)) + 0.5;
    const [from, to] = [yOf(scene, fromLane + 0.5), yOf(scene, toLane + 0.5)];
    const back = Math.sign(from - to) * 1.5 * ARROW_HEAD;
    shafts.moveTo(x, from);
    shafts.lineTo(x, to + back);
    heads.rect(x - 1.5, from - 1.5, 3, 3);
    heads.moveTo(x, to);
    heads.lineTo(x - ARROW_HEAD + 1, to + back);
    heads.lineTo(x + ARROW_HEAD - 1, to + back);
  }
  context.strokeStyle = context.fillStyle = colour("text");
  context.lineWidth = 1;
  context.globalAlpha = SHAFT_OPACITY;
  context.stroke(shafts);
  context.globalAlpha = 1;
  context.fill(heads);
}

function drawChosen(scene: Scene): void {
  const { context, chosen, viewport } = scene;
  if (!chosen) return;
  const left = Math.max(xOf(scene, chosen.from), -4);
  const right = Math.min(xOf(scene, chosen.to), viewport.width + 4);
  context.strokeStyle = colour("text");
  context.lineWidth = 2;
  if (right > 0 && left < viewport.width)
    context.strokeRect(
      left,
      yOf(scene, chosen.lane) + 1,
      Math.max(right - left, 1),
      LANE_HEIGHT - 2,
    );
}

function drawGaps(scene: Scene): void {
  const { context, picture, viewport } = scene;
  const { from, to, width } = picture.order;
  for (const gap of picture.gaps) {
    const [left = 0, right = 0] = gap.map((pixel) =>
      xOf(scene, from + (pixel * (to - from)) / width),
    );
    context.fillStyle = `${colour("state-unknown")}40`;
    context.fillRect(left, RULER_HEIGHT, right - left, viewport.height);
    context.fillStyle = colour("surface");
    const start = Math.max(left, 0) + 6;
    if (right - start > context.measureText("events were lost").width)
      context.fillText("events were lost", start, RULER_HEIGHT + 14);
  }
}

/** The clock stands still in a pause, so that is a seam, not a stretch. */
function drawMarks(scene: Scene): void {
  const { context, viewport } = scene;
  context.font = `11px ${colour("font")}`;
  let labelledUntil = 0;
  for (const mark of scene.marks) {
    const { time_s, paused_s } = mark;
    const place = xOf(scene, time_s * 1e9);
    if (place < 0 || place > viewport.width + 1) continue;
    const x = Math.min(Math.round(place), viewport.width - 2);
    const text = cutName(labelOf(mark), MARK_ROOM);
    const width = context.measureText(text).width + 2 * CAPTION_PADDING;
    const left = Math.max(Math.min(x, viewport.width - width), labelledUntil);
    context.fillStyle = colour("text");
    context.fillRect(x, RULER_HEIGHT, paused_s ? 2 : 1, viewport.height);
    if (left - x > MARK_SLACK) continue;
    context.fillRect(left, RULER_HEIGHT, width, MARK_HEIGHT);
    context.fillStyle = colour("surface");
    context.fillText(text, left + CAPTION_PADDING, RULER_HEIGHT + MARK_HEIGHT / 2 + 1);
    labelledUntil = left + width + 1;
  }
}

export function draw(scene: Scene): void {
  const { context, picture, viewport } = scene;
  const pinned = UTILISATION_HEIGHT + LANE_HEIGHT;
  drawRuler(scene);
  drawStrip(scene, 0, pinned, RULER_HEIGHT);
  context.save();
  context.beginPath();
  context.rect(0, PINNED_HEIGHT, viewport.width, viewport.height);
  context.clip();
  drawStrip(scene, pinned, picture.lanes.length * LANE_HEIGHT, yOf(scene, picture.order.firstLane));
  drawCaptions(scene);
  drawArrows(scene);
  drawChosen(scene);
  context.restore();
  drawGaps(scene);
  drawMarks(scene);
}
