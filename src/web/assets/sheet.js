// A canvas that covers a Leaflet map and follows its pans and zooms.
/* global L */
import { el } from './dom.js';

/**
 * Positions are kept in Web Mercator units, in which the world is a square of side 1.
 * @typedef {{x: number, y: number}} Point
 */

const TILE_PX = 256;

/**
 * @param {number} lat
 * @param {number} lon
 * @returns {Point}
 */
export function toPoint(lat, lon) {
  return L.CRS.EPSG3857.latLngToPoint(L.latLng(lat, lon), 0).divideBy(TILE_PX);
}

/** @param {Point} point */
export function toLatLng({ x, y }) {
  return L.CRS.EPSG3857.pointToLatLng(L.point(x * TILE_PX, y * TILE_PX), 0);
}

/** @param {string} name of a colour in the style sheet */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export class Sheet {
  width = 0;
  height = 0;
  /** Pixels across the world. */
  scale = TILE_PX;
  centre = { x: 0, y: 0 };

  #map;
  #canvas = el('canvas', { class: 'leaflet-zoom-animated' });
  #paint;
  #requested = false;
  #zooming = false;
  #corner = L.latLng(0, 0);

  /**
   * @param {L.Map} map
   * @param {string} pane
   * @param {(context: CanvasRenderingContext2D) => void} paint
   */
  constructor(map, pane, paint) {
    this.#map = map;
    this.#paint = paint;
    (map.getPane(pane) ?? map.createPane(pane)).append(this.#canvas);
    map.on('move resize viewreset', () => this.redraw());
    map.on('zoomanim', (event) => this.#stretch(event));
    map.on('zoomend', () => {
      this.#zooming = false;
      this.#draw();
    });
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.redraw());
    this.redraw();
  }

  redraw() {
    if (this.#requested) return;
    this.#requested = true;
    requestAnimationFrame(() => {
      this.#requested = false;
      if (!this.#zooming) this.#draw();
    });
  }

  /**
   * The map repeats east and west: this is `x` in the copy of the world that is being looked at.
   * @param {number} x
   */
  nearest(x) {
    return x + Math.round(this.centre.x - x);
  }

  /** @param {number} x */
  left(x) {
    return (x - this.centre.x) * this.scale + this.width / 2;
  }

  /** @param {number} y */
  top(y) {
    return (y - this.centre.y) * this.scale + this.height / 2;
  }

  #draw() {
    const map = this.#map;
    const { x: width, y: height } = map.getSize();
    const scale = TILE_PX * 2 ** map.getZoom();
    const centre = map.getPixelBounds().getCenter().divideBy(scale);
    Object.assign(this, { width, height, scale, centre });
    this.#corner = map.containerPointToLatLng([0, 0]);
    L.DomUtil.setPosition(this.#canvas, map.containerPointToLayerPoint([0, 0]));
    Object.assign(this.#canvas.style, { width: `${width}px`, height: `${height}px` });
    // Setting the size also clears the canvas and resets its context.
    this.#canvas.width = width * devicePixelRatio;
    if (this.#canvas.height !== height * devicePixelRatio) {
      this.#canvas.height = height * devicePixelRatio;
    }
    const context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext('2d'));
    context.scale(devicePixelRatio, devicePixelRatio);
    this.#paint(context);
  }

  /**
   * While Leaflet animates a zoom, the last picture is stretched along with the tiles.
   * @param {L.ZoomAnimEvent} event
   */
  #stretch({ center, zoom }) {
    const map = this.#map;
    this.#zooming = true;
    const fromCentre = map.project(this.#corner, zoom).subtract(map.project(center, zoom));
    const offset = map.containerPointToLayerPoint(fromCentre.add(map.getSize().divideBy(2)));
    L.DomUtil.setTransform(this.#canvas, offset, (TILE_PX * 2 ** zoom) / this.scale);
  }
}
