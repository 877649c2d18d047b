// Light or dark, and the colours of theme.css for what is drawn on a canvas.
import { Store } from "./store";

const system = matchMedia("(prefers-color-scheme: dark)");
const colours = new Map<string, string>();

export const isDark = new Store(false);

function apply(): void {
  const theme = localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  colours.clear();
  isDark.set(theme === "dark");
}

export function switchTheme(): void {
  localStorage.setItem("theme", isDark.value ? "light" : "dark");
  apply();
}

/** The value of the custom property --NAME. */
export function colour(name: string): string {
  const value =
    colours.get(name) ?? getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
  colours.set(name, value);
  return value;
}

/** The property of a thread's state or a cause; one that the theme lacks is grey. */
export function colourName(sort: "state" | "cause", name: string): string {
  const property = `${sort}-${name.toLowerCase().replace(/[^a-z]/g, "")}`;
  return colour(property) ? property : "state-other";
}

/** A context in CSS pixels, cleared, and as sharp as the screen. */
export function clearedContext(
  canvas: HTMLCanvasElement | null,
  width: number,
  height: number,
): CanvasRenderingContext2D | null {
  const context = canvas?.getContext("2d");
  if (!canvas || !context) return null;
  const [across, down] = [
    Math.round(width * devicePixelRatio),
    Math.round(height * devicePixelRatio),
  ];
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.imageSmoothingEnabled = false;
  context.textBaseline = "middle";
  return context;
}

system.addEventListener("change", apply);
apply();
