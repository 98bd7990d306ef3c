// Meridians and parallels: the base map when there are no tiles, or none can be reached.
/* global L */
import { Sheet, colour, toLatLng, toPoint } from './sheet.js';

const SPACING_PX = 110;
const STEPS = [0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30];
const CONTROLS_PX = 90;
const MERCATOR_LAT_MAX = 85;

/**
 * @param {number} from
 * @param {number} to
 * @param {number} step
 */
function multiples(from, to, step) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

/**
 * @param {number} degrees
 * @param {string} signs the letters for positive and negative
 */
function label(degrees, signs) {
  const size = Number(Math.abs(degrees).toFixed(4));
  return `${size}°${size % 180 ? signs[degrees > 0 ? 0 : 1] : ''}`;
}

/** @param {L.Map} map */
export function addGraticule(map) {
  const sheet = new Sheet(map, 'graticule', (context) => {
    const { width, height, scale, centre } = sheet;
    const step = STEPS.find((degrees) => (degrees / 360) * scale > SPACING_PX) ?? 45;
    const [dx, dy] = [width / 2 / scale, height / 2 / scale];
    const from = toLatLng({ x: centre.x - dx, y: centre.y + dy });
    const to = toLatLng({ x: centre.x + dx, y: centre.y - dy });
    const [ink, line] = [colour('muted'), colour('grid')];
    context.font = '10px system-ui, sans-serif';
    for (const lon of multiples(from.lng, to.lng, step)) {
      const x = Math.round(sheet.left(toPoint(0, lon).x));
      context.fillStyle = line;
      context.fillRect(x, 0, 1, height);
      context.fillStyle = ink;
      context.fillText(label(L.Util.wrapNum(lon, [-180, 180], true), 'EW'), x + 5, 13);
    }
    context.textAlign = 'right';
    const [south, north] = [
      Math.max(from.lat, -MERCATOR_LAT_MAX),
      Math.min(to.lat, MERCATOR_LAT_MAX),
    ];
    for (const lat of multiples(south, north, step)) {
      const y = Math.round(sheet.top(toPoint(lat, 0).y));
      context.fillStyle = line;
      context.fillRect(0, y, width, 1);
      context.fillStyle = ink;
      if (y > 30 && y < height - CONTROLS_PX) context.fillText(label(lat, 'NS'), width - 6, y - 5);
    }
  });
}
