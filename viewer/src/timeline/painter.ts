// A worker that fetches the lanes' summaries and turns them into a bitmap, so that the page has only
// that to move while the user pans and zooms.
import { encode, messageOf, request } from "../api";
import { type Description, LANE_HEIGHT, type Order, type Picture } from "./picture";

const FULL_HEIGHT = 255;
/** Above and below a lane; the mark of the critical path goes in the latter. */
const MARGIN = 2;
const MARK_HEIGHT = 2;

function parseColour(text: string): number {
  const bytes = [1, 3, 5].map((start) => parseInt(text.slice(start, start + 2), 16));
  return new Uint32Array(Uint8Array.from([...bytes, 255]).buffer)[0] ?? 0;
}

/** Stacks the states of each pixel from the bottom up. Any that is there at all gets a row. */
function paintLane(
  image: Uint32Array,
  values: Uint8Array,
  colours: number[],
  top: number,
  height: number,
): void {
  const states = colours.length - 1;
  const width = values.length / colours.length;
  const room = height - MARGIN - MARK_HEIGHT;
  for (let x = 0; x < width; x++) {
    let place = (top + MARGIN + room - 1) * width + x;
    for (let state = 0, sum = 0, painted = 0; state < states; state++) {
      const value = values[x * colours.length + state] ?? 0;
      if (value === 0) continue;
      sum += value;
      const end = Math.max(Math.round((sum * room) / FULL_HEIGHT), 1);
      for (const colour = colours[state] ?? 0; painted < end; painted++, place -= width)
        image[place] = colour;
    }
    const critical = values[x * colours.length + states] ?? 0;
    for (let y = top + height - MARK_HEIGHT; critical > 0 && y < top + height; y++)
      image[y * width + x] = ((colours[states] ?? 0) & 0xffffff) | (critical << 24);
  }
}

/** The last state is "unknown". */
function findGaps(utilisation: Uint8Array, channels: number): Picture["gaps"] {
  const gaps: Picture["gaps"] = [];
  for (let x = 0; x < utilisation.length / channels; x++) {
    if (!utilisation[x * channels + channels - 2]) continue;
    const last = gaps.at(-1);
    if (last?.[1] === x) last[1]++;
    else gaps.push([x, x + 1]);
  }
  return gaps;
}

async function paint(order: Order): Promise<Picture> {
  const { from, to, width, utilisationHeight } = order;
  const response = await request(
    `${order.url}&${encode({ from, to, width, lane: order.firstLane, lanes: order.laneCount })}`,
  );
  const bytes = await response.arrayBuffer();
  const textLength = new DataView(bytes).getUint32(0, true);
  const description = JSON.parse(
    new TextDecoder().decode(new Uint8Array(bytes, 4, textLength)),
  ) as Description;

  const colours = order.colours.map(parseColour);
  const laneSize = width * colours.length;
  const valuesOf = (lane: number): Uint8Array =>
    new Uint8Array(bytes, 4 + textLength + lane * laneSize, laneSize);
  const image = new ImageData(
    width,
    utilisationHeight + (description.lanes.length + 1) * LANE_HEIGHT,
  );
  const pixels = new Uint32Array(image.data.buffer);
  paintLane(pixels, valuesOf(0), colours, 0, utilisationHeight);
  for (let lane = 0; order.laneCount > 0 && lane <= description.lanes.length; lane++)
    paintLane(
      pixels,
      valuesOf(lane + 1),
      colours,
      utilisationHeight + lane * LANE_HEIGHT,
      LANE_HEIGHT,
    );
  return {
    ...description,
    order,
    bitmap: await createImageBitmap(image),
    gaps: findGaps(valuesOf(0), colours.length),
  };
}

addEventListener("message", ({ data }: MessageEvent<Order>) => {
  paint(data).then(
    (picture) => postMessage(picture, { transfer: [picture.bitmap] }),
    (error: unknown) => postMessage(messageOf(error)),
  );
});
