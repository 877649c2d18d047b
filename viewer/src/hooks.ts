import { createContext, type RefObject } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf, type Recording, requestJson } from "./api";
import { Store } from "./store";

export const RecordingContext = createContext<Recording | null>(null);

export function useRecording(): Recording {
  const recording = useContext(RecordingContext);
  if (!recording) throw new Error("the recording is not known yet");
  return recording;
}

/** How many answers the user is waiting for. */
export const pending = new Store(0);

export function awaited<T>(promise: Promise<T>): Promise<T> {
  pending.set(pending.value + 1);
  return promise.finally(() => pending.set(pending.value - 1));
}

export interface Answer<T> {
  /** Until the new one comes, the last. */
  data?: T;
  error?: string;
  isStale: boolean;
}

/** Loads anew whenever `key` changes, unless that is null. */
export function useLoaded<T>(
  key: string | null,
  load: (key: string, signal: AbortSignal) => Promise<T>,
): Answer<T> {
  const [answer, setAnswer] = useState<{ key?: string; data?: T; error?: string }>({});
  useLayoutEffect(() => {
    if (key === null) return;
    const controller = new AbortController();
    const { signal } = controller;
    awaited(load(key, signal)).then(
      (data) => signal.aborted || setAnswer({ key, data }),
      (error: unknown) => signal.aborted || setAnswer({ key, error: messageOf(error) }),
    );
    return () => controller.abort();
  }, [key]);
  return key === null ? { isStale: false } : { ...answer, isStale: answer.key !== key };
}

export function useAnswer<T>(url: string | null): Answer<T> {
  return useLoaded(url, requestJson<T>);
}

export interface Viewport {
  top: number;
  left: number;
  width: number;
  height: number;
}

/** What can be seen of an element that may scroll. */
export function useViewport<T extends HTMLElement = HTMLDivElement>(): [RefObject<T>, Viewport] {
  const ref = useRef<T>(null);
  const [viewport, setViewport] = useState({ top: 0, left: 0, width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = (): void =>
      setViewport({
        top: element.scrollTop,
        left: element.scrollLeft,
        width: element.clientWidth,
        height: element.clientHeight,
      });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    element.addEventListener("scroll", measure, { passive: true });
    measure();
    return () => observer.disconnect();
  }, []);
  return [ref, viewport];
}

/** Takes the keys that the element with the focus has no use for. */
export function useShortcuts(actions: Record<string, () => void>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const takers = ["input"];
      if (!/^\d$/.test(event.key)) takers.push("select");
      if (event.key === "Enter") takers.push("a", "button", "summary");
      const isTaken = event.target instanceof Element && event.target.matches(takers.join());
      if (!isTaken && !event.defaultPrevented) act(event, latest.current);
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

/** Runs the action of the key, if it has one and is not part of one of the browser's own. */
export function act(event: KeyboardEvent, actions: Record<string, () => void>): void {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]?.();
}

/** Follows the pointer from a press until it is let go. */
export function drag(
  press: PointerEvent,
  onMove: (dx: number, dy: number) => void,
  onEnd: (dx: number, hasMoved: boolean) => void = () => {},
): void {
  const SLACK = 3;
  const controller = new AbortController();
  const options = { signal: controller.signal };
  let hasMoved = false;
  addEventListener(
    "pointermove",
    ({ clientX, clientY }) => {
      hasMoved ||= Math.hypot(clientX - press.clientX, clientY - press.clientY) > SLACK;
      if (hasMoved) onMove(clientX - press.clientX, clientY - press.clientY);
    },
    options,
  );
  addEventListener(
    "pointerup",
    ({ clientX }) => {
      controller.abort();
      onEnd(clientX - press.clientX, hasMoved);
    },
    options,
  );
  addEventListener("pointercancel", () => controller.abort(), options);
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}

export function range(from: number, to: number): number[] {
  return Array.from({ length: Math.max(to - from, 0) }, (_, index) => from + index);
}

/** Scrolls as little as shows the stretch from `top`, below a header of `inset`. */
export function reveal(element: HTMLElement | null, top: number, height: number, inset = 0): void {
  if (!element) return;
  element.scrollTop = clamp(element.scrollTop, top + height + inset - element.clientHeight, top);
}
