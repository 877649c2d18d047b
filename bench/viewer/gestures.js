// Real input, one event a frame: there and back, so that small and large pages move alike.

const STEPS = 40;
const FRAME_MS = 1000 / 60;
const WHEEL_PIXELS = 100;
/** From a scroller's corner to the middle of a thumb that has not moved. */
const THUMB = { along: 24, across: 7 };

/** A user does not wait for the page, so neither does this. */
async function thereAndBack(act) {
  const start = performance.now();
  const sent = [];
  for (let step = 0; step < 2 * STEPS; step++) {
    const direction = step < STEPS ? 1 : -1;
    sent.push(act(direction, 1 - Math.abs((step + 1) / STEPS - 1)));
    const dueMs = start + (step + 1) * FRAME_MS - performance.now();
    await new Promise((resolve) => setTimeout(resolve, dueMs));
  }
  await Promise.all(sent);
}

/** Puts the pointer on the page, and gives what each gesture takes beside the page. */
export async function enter(page) {
  const box = await page.locator("main .scroller").boundingBox();
  await page.mouse.move(box.x + box.width * 0.6, box.y + box.height * 0.5);
  return box;
}

/** Playwright's own mouse would run scripts in the page at each step. */
async function drag(page, from, distance) {
  const session = await page.context().newCDPSession(page);
  const send = (type, way, button = "left") =>
    session.send("Input.dispatchMouseEvent", {
      type,
      x: from.x + way * distance.x,
      y: from.y + way * distance.y,
      button,
      clickCount: 1,
    });
  await send("mouseMoved", 0, "none");
  await send("mousePressed", 0);
  await thereAndBack((_, way) => send("mouseMoved", way));
  await send("mouseReleased", 0);
  await session.detach();
}

function wheel(page, x, y) {
  return thereAndBack((direction) => page.mouse.wheel(direction * x, direction * y));
}

function keys(page, there, back) {
  return thereAndBack((direction) => page.keyboard.press(direction > 0 ? there : back));
}

export const GRID_GESTURES = {
  async wheel(page) {
    await wheel(page, 0, WHEEL_PIXELS / 2);
    await wheel(page, WHEEL_PIXELS / 2, 0);
  },
  async thumb(page, { x, y, width, height }) {
    await drag(
      page,
      { x: x + width - THUMB.across, y: y + THUMB.along },
      { x: 0, y: height * 0.9 },
    );
    await drag(
      page,
      { x: x + THUMB.along, y: y + height - THUMB.across },
      { x: width * 0.9, y: 0 },
    );
  },
  async arrows(page) {
    await keys(page, "ArrowDown", "ArrowUp");
    await keys(page, "ArrowRight", "ArrowLeft");
  },
};

export const TIMELINE_GESTURES = {
  async pan(page, { x, y, width, height }) {
    await drag(
      page,
      { x: x + width * 0.9, y: y + height * 0.9 },
      { x: -width * 0.6, y: -height * 0.6 },
    );
  },
  async zoom(page) {
    await page.keyboard.down("Control");
    await wheel(page, 0, -WHEEL_PIXELS * 0.7);
    await page.keyboard.up("Control");
  },
};
