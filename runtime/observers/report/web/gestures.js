// Zooming, dragging, picking and tooltips on a canvas, by mouse or by touch. The wheel alone scrolls the page.

const DRAG_PIXELS = 5; // a shorter pointer movement is a click
const BUTTON_ZOOM = 2;
const WHEEL_PIXELS_TO_DOUBLE = 200;

// Shows the fraction `span` of a subject, from the fractions `x` and `y`.
class Viewport {
  x = 0;
  y = 0;
  span = 1;
  listeners = [];

  constructor(smallestSpan) {
    this.smallestSpan = Math.min(smallestSpan, 1);
  }

  show(x, y, span) {
    this.span = clamp(span, this.smallestSpan, 1);
    this.x = clamp(x, 0, 1 - this.span);
    this.y = clamp(y, 0, 1 - this.span);
    this.listeners.forEach(listener => listener());
  }

  // Zooms by `factor`, keeping the point at the fractions `across` and `down` of the canvas fixed.
  zoom(factor, across = 0.5, down = 0.5) {
    const span = clamp(this.span / factor, this.smallestSpan, 1);
    const shrinkage = this.span - span;
    this.show(this.x + across * shrinkage, this.y + down * shrinkage, span);
  }

  drag(across, down) {
    this.show(this.x - across * this.span, this.y - down * this.span, this.span);
  }

  buttons() {
    return [
      makeButton({ "aria-label": "Zoom in" }, () => this.zoom(BUTTON_ZOOM), "+"),
      makeButton({ "aria-label": "Zoom out" }, () => this.zoom(1 / BUTTON_ZOOM), "−"),
      makeButton({}, () => this.show(0, 0, 1), "Show all"),
    ];
  }
}

function hideTooltip() {
  byId("tip").hidden = true;
}

function showTooltip(text, { clientX, clientY }) {
  const tip = byId("tip");
  tip.textContent = text;
  tip.hidden = !text;
  const rightmost = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const fitsBelow = clientY + 18 + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(clientX + 14, 0, rightmost)}px`;
  tip.style.top = `${fitsBelow ? clientY + 18 : clientY - 18 - tip.offsetHeight}px`;
}

// `describe` and `pick` take a point of the canvas, in pixels.
class Gestures {
  pressed = new Map(); // the last event of each pointer that is down
  travel = 0; // distance moved by those pointers, in pixels

  constructor(canvas, viewport, describe, pick = () => {}) {
    Object.assign(this, { canvas, viewport, describe, pick });
    canvas.addEventListener("wheel", event => this.wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", event => this.press(event));
    canvas.addEventListener("pointermove", event => this.move(event));
    canvas.addEventListener("pointerup", event => this.release(event));
    canvas.addEventListener("pointercancel", event => this.pressed.delete(event.pointerId));
    canvas.addEventListener("pointerleave", event => this.leave(event));
    viewport.listeners.push(hideTooltip);
    viewport.listeners.push(() => canvas.classList.toggle("zoomed", viewport.span < 1));
  }

  pointOf({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return { x: clientX - box.left, y: clientY - box.top };
  }

  tell(event) {
    showTooltip(this.describe(this.pointOf(event)), event);
  }

  zoomAt(event, factor) {
    const { x, y } = this.pointOf(event);
    this.viewport.zoom(factor, x / this.canvas.clientWidth, y / this.canvas.clientHeight);
  }

  // A pinch on a touchpad arrives as a wheel event with Ctrl.
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoomAt(event, 2 ** clamp(-event.deltaY / WHEEL_PIXELS_TO_DOUBLE, -1, 1));
    this.tell(event);
  }

  press(event) {
    if (event.button !== 0) return;
    this.travel = this.pressed.size ? Infinity : 0;
    this.pressed.set(event.pointerId, event);
    this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    const before = this.pressed.get(event.pointerId);
    if (!before) {
      this.tell(event);
      return;
    }
    const distance = (from, to) => Math.max(Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY), 1);
    const other = [...this.pressed.values()].find(pointer => pointer !== before);
    this.pressed.set(event.pointerId, event);
    this.travel += distance(before, event);
    if (other) {
      this.zoomAt(other, distance(other, event) / distance(other, before));
    } else if (this.travel >= DRAG_PIXELS) {
      const across = (event.clientX - before.clientX) / this.canvas.clientWidth;
      const down = (event.clientY - before.clientY) / this.canvas.clientHeight;
      this.viewport.drag(across, down);
    }
  }

  release(event) {
    const wasPressed = this.pressed.delete(event.pointerId);
    if (!wasPressed || this.travel >= DRAG_PIXELS) return;
    this.tell(event);
    this.pick(this.pointOf(event));
  }

  // A touch pointer leaves as soon as it is lifted, so its tooltip stays until the next touch.
  leave(event) {
    if (event.pointerType !== "touch") hideTooltip();
  }
}

addEventListener("scroll", hideTooltip);
addEventListener("pointerdown", hideTooltip, { capture: true });
