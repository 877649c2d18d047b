import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { NO_ANSWER } from "../api";
import { awaited, useRecording } from "../hooks";
import { useStore } from "../store";
import { colour, colourName, isDark } from "../theme";
import type { Order, Picture } from "./picture";

const LONGEST_BREAK_MS = 50;

type Result = Picture | string;

/** Has one order painted at a time, and then the latest. */
class Studio {
  private readonly worker = new Worker("painter.js", { type: "module" });
  private lastOrder = "";
  private next: Order | null = null;
  private isBusy = false;

  constructor(private readonly onResult: (result: Result) => void) {}

  order(order: Order): void {
    const text = JSON.stringify(order);
    if (text === this.lastOrder) return;
    [this.lastOrder, this.next] = [text, order];
    if (!this.isBusy) void awaited(this.work());
  }

  close(): void {
    this.next = null;
    this.worker.terminate();
    this.worker.dispatchEvent(new MessageEvent("message", { data: "" }));
  }

  private async work(): Promise<void> {
    this.isBusy = true;
    while (this.next) {
      const start = performance.now();
      this.worker.postMessage(this.next);
      this.next = null;
      this.onResult(await this.answer());
      // On few CPUs, painting without a break would cost the page its frames.
      const breakMs = Math.min(performance.now() - start, LONGEST_BREAK_MS);
      if (this.next) await new Promise((resolve) => setTimeout(resolve, breakMs));
    }
    this.isBusy = false;
  }

  private answer(): Promise<Result> {
    return new Promise((resolve) => {
      this.worker.onmessage = ({ data }: MessageEvent<Result>) => resolve(data);
      this.worker.onerror = () => resolve(NO_ANSWER); // for its script;
    });
  }
}

/** The latest picture, which may be of an earlier order, or why there is none. */
export function usePicture(order: Omit<Order, "colours"> | null): {
  picture?: Picture;
  error?: string;
} {
  const { states } = useRecording();
  const [result, setResult] = useState<Result | undefined>(undefined);
  const studio = useMemo(() => new Studio(setResult), []);
  const dark = useStore(isDark);
  const colours = useMemo(
    () => [...states.map(({ name }) => colourName("state", name)), "critical"].map(colour),
    [dark],
  );
  useLayoutEffect(() => () => studio.close(), []);
  useLayoutEffect(() => {
    if (order) studio.order({ ...order, colours });
  });
  useLayoutEffect(() => () => typeof result === "object" && result.bitmap.close(), [result]);
  return typeof result === "string" ? { error: result } : { picture: result };
}
