// Draws vehicles and clusters on one canvas.
//
// The canvas is repainted only as often as the fastest vehicle in sight takes a visible
// step: every animation frame in a street, about once a second over a whole city.
/* global Intl */
import { el } from './dom.js';
import { Sheet, colour, toPoint } from './sheet.js';
import { Vehicle } from './vehicle.js';

/** @typedef {{vehicle: Vehicle, key: string, x: number, y: number}} Mark in pixels */

/** The step worth a repaint, and the most of the main thread that repainting for motion may take. */
const ARROW_PACE = { stepPx: 0.35, threadShare: 0.25 };
const DOT_PACE = { stepPx: 1, threadShare: 0.03 };
const FRAME_MS = 16;
const REACH_PX = 14;
const ARROWS_MAX = 900;
const STATUS_COLOURS = 4;
const short = new Intl.NumberFormat('en', { notation: 'compact' });

export class Fleet {
  /** @type {Map<string, Vehicle>} */
  vehicles = new Map();
  /** @type {readonly import('../tickfan.js').Cluster[]} */
  clusters = [];
  selected = '';
  /** @type {string[]} The first statuses seen, each of which has a colour. */
  statuses = [];
  /** @type {Mark[]} The vehicles in sight. */
  marks = [];
  /** @type {{count: number, x: number, y: number, radius: number}[]} The clusters in sight. */
  bubbles = [];

  #stream;
  #onPaint;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {L.Map} map
   * @param {import('./site.js').Stream} stream
   * @param {() => void} onPaint
   */
  constructor(map, stream, onPaint) {
    this.#stream = stream;
    this.#onPaint = onPaint;
    this.sheet = new Sheet(map, 'overlayPane', (context) => this.#paint(context));
  }

  /**
   * @param {import('../tickfan.js').Change[]} changes
   * @param {Fleet['clusters']} clusters
   */
  update(changes, clusters) {
    const now = performance.now();
    const statuses = new Set();
    for (const { key, record } of changes) {
      const point = Vehicle.place(record, this.#stream);
      if (record && point) {
        const vehicle = this.vehicles.get(key) ?? new Vehicle(point, now);
        vehicle.report(record, point, now);
        this.vehicles.set(key, vehicle);
        statuses.add(vehicle.status);
      } else {
        this.vehicles.delete(key);
      }
    }
    const fresh = [...statuses].filter((status) => status && !this.statuses.includes(status));
    this.statuses = [...this.statuses, ...fresh.sort(byMovingFirst)].slice(0, STATUS_COLOURS);
    this.clusters = clusters;
    this.sheet.redraw();
  }

  /**
   * The vehicle or cluster under a point of the screen.
   * @param {import('./sheet.js').Point} point
   */
  at(point) {
    const away = (/** @type {typeof point} */ { x, y }) => Math.hypot(x - point.x, y - point.y);
    const near = this.marks.filter((mark) => away(mark) < REACH_PX);
    const [mark] = near.sort((a, b) => away(a) - away(b));
    return { key: mark?.key, bubble: this.bubbles.find((bubble) => away(bubble) < bubble.radius) };
  }

  /** @param {string} status */
  colourName(status) {
    const index = this.statuses.indexOf(status);
    return index >= 0 ? `status-${index}` : this.statuses.length ? 'muted' : 'status-0';
  }

  /** @param {CanvasRenderingContext2D} context */
  #paint(context) {
    const now = performance.now();
    this.#locate(now);
    const arrows = this.marks.length <= ARROWS_MAX;
    this.#paintClusters(context);
    if (arrows) {
      this.#paintTrails(context);
      this.#paintArrows(context);
    } else {
      this.#paintDots(context);
    }
    this.#paintSelected(context);
    this.#onPaint();
    // The browser fills the pixels after this returns, and that counts as painting too.
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#paintAgain(now, arrows ? ARROW_PACE : DOT_PACE));
  }

  /** @param {number} now */
  #locate(now) {
    const { sheet } = this;
    this.marks = [];
    for (const [key, vehicle] of this.vehicles) {
      vehicle.advance(now);
      const [x, y] = [sheet.left(sheet.nearest(vehicle.x)), sheet.top(vehicle.y)];
      if (this.#inSight(x, y)) this.marks.push({ vehicle, key, x, y });
    }
    const largest = Math.max(...this.clusters.map(({ count }) => count));
    this.bubbles = this.clusters
      .map(({ count, lat, lon }) => {
        const { x, y } = toPoint(lat, lon);
        const radius = 11 + 13 * Math.sqrt(count / largest);
        return { count, radius, x: sheet.left(sheet.nearest(x)), y: sheet.top(y) };
      })
      .filter(({ x, y }) => this.#inSight(x, y));
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #inSight(x, y) {
    return x >= 0 && y >= 0 && x <= this.sheet.width && y <= this.sheet.height;
  }

  /**
   * @param {number} startedAt
   * @param {typeof DOT_PACE} pace
   */
  #paintAgain(startedAt, { stepPx, threadShare }) {
    let fastest = 0;
    for (const { vehicle } of this.marks) {
      if (vehicle.arrivesAt > startedAt) fastest = Math.max(fastest, vehicle.speed);
    }
    if (!fastest) return;
    const restMs = (performance.now() - startedAt) / threadShare;
    const stepMs = stepPx / (fastest * this.sheet.scale);
    const delayMs = Math.min(Math.max(stepMs, restMs), 1000) - FRAME_MS;
    this.#timer = setTimeout(() => this.sheet.redraw(), delayMs);
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintTrails(context) {
    Object.assign(context, { strokeStyle: colour('trail'), lineWidth: 3, lineCap: 'round' });
    context.lineJoin = 'round';
    const { scale } = this.sheet;
    for (const { vehicle, x, y } of this.marks) {
      context.beginPath();
      for (const point of [...vehicle.trail, vehicle]) {
        context.lineTo(x + (point.x - vehicle.x) * scale, y + (point.y - vehicle.y) * scale);
      }
      context.stroke();
    }
  }

  /**
   * One of something for each status, made from its colour.
   * @template T
   * @param {(fill: string) => T} make
   */
  #byStatus(make) {
    const made = [...this.statuses, ''].map((status) => make(colour(this.colourName(status))));
    return (/** @type {Vehicle} */ { status }) =>
      made[this.statuses.indexOf(status)] ?? made[made.length - 1];
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintArrows(context) {
    const fillOf = this.#byStatus(String);
    Object.assign(context, { strokeStyle: colour('ground'), lineWidth: 2.5 });
    for (const { vehicle, x, y } of this.marks) {
      context.fillStyle = fillOf(vehicle);
      context.beginPath();
      if (Number.isNaN(vehicle.heading)) context.arc(x, y, 4.5, 0, 2 * Math.PI);
      else traceArrow(context, x, y, vehicle.heading);
      context.stroke();
      context.fill();
    }
  }

  /**
   * Copying a ready-made dot to whole pixels costs a fraction of filling a circle.
   * @param {CanvasRenderingContext2D} context
   */
  #paintDots(context) {
    const ratio = devicePixelRatio;
    const size = Math.round(ratio * Math.min(6, Math.max(3, 280 / Math.sqrt(this.marks.length))));
    const dotOf = this.#byStatus((fill) => dot(size, fill));
    const corner = (/** @type {number} */ middle) => Math.round(middle * ratio - size / 2);
    context.save();
    context.resetTransform();
    for (const { vehicle, x, y } of this.marks)
      context.drawImage(dotOf(vehicle), corner(x), corner(y));
    context.restore();
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintSelected(context) {
    const chosen = this.marks.find(({ key }) => key === this.selected);
    if (!chosen) return;
    Object.assign(context, { strokeStyle: colour('text'), lineWidth: 2 });
    context.beginPath();
    context.arc(chosen.x, chosen.y, 12, 0, 2 * Math.PI);
    context.stroke();
  }

  /** @param {CanvasRenderingContext2D} context */
  #paintClusters(context) {
    const [fill, ink] = [colour('status-0'), colour('card')];
    Object.assign(context, { strokeStyle: colour('ground'), lineWidth: 3, textAlign: 'center' });
    context.font = '600 11px system-ui, sans-serif';
    for (const { count, x, y, radius } of this.bubbles.sort((a, b) => a.count - b.count)) {
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.stroke();
      context.fillStyle = fill;
      context.fill();
      context.fillStyle = ink;
      context.fillText(short.format(count), x, y + 4);
    }
  }
}

/**
 * @param {string} a
 * @param {string} b
 */
function byMovingFirst(a, b) {
  return Number(b === 'moving') - Number(a === 'moving') || b.localeCompare(a);
}

/**
 * @param {number} size
 * @param {string} fill
 */
function dot(size, fill) {
  const canvas = el('canvas', { width: String(size), height: String(size) });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.fillStyle = fill;
  context.arc(size / 2, size / 2, size / 2, 0, 2 * Math.PI);
  context.fill();
  return canvas;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} x
 * @param {number} y
 * @param {number} heading
 */
function traceArrow(context, x, y, heading) {
  const [sin, cos] = [Math.sin(heading), Math.cos(heading)];
  for (const [across, ahead] of [
    [0, 8],
    [5.5, -6],
    [0, -3],
    [-5.5, -6],
  ]) {
    context.lineTo(x + across * cos + ahead * sin, y + across * sin - ahead * cos);
  }
  context.closePath();
}
