// The map page: asks for what is on screen and draws it.
/* global L */
import { FieldList } from './cells.js';
import { el, find, setText, showTabs } from './dom.js';
import { Fleet } from './fleet.js';
import { formatValue } from './format.js';
import { addGraticule } from './graticule.js';
import { toLatLng, toPoint } from './sheet.js';
import { Site } from './site.js';

const DEBOUNCE_MS = 300;
const MAX_POINTS = { apart: 8000, clustered: 500 };
const WORLD = [-180, -90, 180, 90];
const CELLS_ACROSS = 16;
const FOUND_ZOOM = 15;
/** Share of the fleet, on each side, that the first view may leave out as stray fixes. */
const STRAYS = 0.005;

class MapPage {
  #map;
  #stream;
  #fleet;
  #feed;
  #group = /** @type {HTMLInputElement} */ (find('#group'));
  #search = /** @type {HTMLInputElement} */ (find('#find input'));
  #popup = L.popup({ autoPan: false, closeOnClick: false, offset: [0, -8], minWidth: 170 });
  #fields = new FieldList();
  /** The selected key as it was asked for. */
  #asked = '';
  /** Whether the map has yet to find the fleet. */
  #lost;
  #legend = '';
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #debounce;

  /**
   * @param {Site} site
   * @param {L.Map} map
   * @param {import('./site.js').Stream} stream
   */
  constructor(site, map, stream) {
    this.#map = map;
    this.#stream = stream;
    this.#lost = !this.#followAddress();
    this.#fleet = new Fleet(map, stream, () => this.#painted());
    this.#feed = site.connect({
      streams: { [stream.name]: this.#view() },
      interval: '1s',
      compact: true,
      onChange: (changes) => this.#changed(changes),
    });
    this.#listen();
  }

  #listen() {
    const map = this.#map;
    map.on('movestart', () => clearTimeout(this.#debounce));
    map.on('moveend', () => {
      clearTimeout(this.#debounce);
      this.#debounce = setTimeout(() => this.#settled(), DEBOUNCE_MS);
    });
    map.on('click', (event) => this.#click(/** @type {L.LeafletMouseEvent} */ (event)));
    map.on('mousemove', (event) => {
      const { key, bubble } = this.#fleet.at(
        /** @type {L.LeafletMouseEvent} */ (event).containerPoint,
      );
      map.getContainer().classList.toggle('pointing', Boolean(key ?? bubble));
    });
    map.on('popupclose', () => this.#fleet.selected && this.#select(''));
    addEventListener('hashchange', () => this.#followAddress());
    this.#group.addEventListener('change', () => this.#subscribe());
    find('#find').addEventListener('submit', (event) => {
      event.preventDefault();
      this.#select(this.#search.value.trim());
    });
  }

  /** Goes where `#zoom/lat/lon` says, if the address has that. */
  #followAddress() {
    const [zoom, lat, lon] = location.hash.slice(1).split('/').map(parseFloat);
    const valid = [zoom, lat, lon].every(Number.isFinite);
    if (valid) this.#map.setView([lat, lon], zoom, { animate: false });
    return valid;
  }

  #settled() {
    const { lat, lng } = this.#map.getCenter();
    const place = [this.#map.getZoom(), lat.toFixed(5), lng.toFixed(5)];
    if (!this.#lost) history.replaceState(null, '', `#${place.join('/')}`);
    this.#subscribe();
  }

  #subscribe() {
    this.#feed.setView(this.#stream.name, this.#view());
  }

  /** @returns {import('../tickfan.js').View} */
  #view() {
    return {
      bbox: this.#lost && !this.#feed?.clusters(this.#stream.name) ? WORLD : this.#box(),
      max_points: this.#group.checked ? MAX_POINTS.clustered : MAX_POINTS.apart,
      symbols: this.#asked ? [this.#asked] : undefined,
    };
  }

  #box() {
    const bounds = this.#map.getBounds();
    const box = [bounds.getWest(), bounds.getSouth(), bounds.getEast(), bounds.getNorth()];
    return box.map((degrees, i) => (i < 2 ? Math.floor : Math.ceil)(degrees * 1e5) / 1e5);
  }

  /** @param {import('../tickfan.js').Change[]} changes */
  #changed(changes) {
    this.#fleet.update(changes, this.#feed.clusters(this.#stream.name) ?? []);
    if (this.#lost) this.#findFleet();
    this.#showSelected();
  }

  /** A fleet that is one cluster from afar is approached in steps, until it has a shape. */
  #findFleet() {
    const { vehicles, clusters } = this.#fleet;
    const points = [...vehicles.values(), ...clusters.map(({ lat, lon }) => toPoint(lat, lon))];
    if (!points.length) return;
    const zoom = this.#map.getZoom();
    const { x: width, y: height } = this.#map.getSize();
    // A cluster's vehicles lie anywhere in a cell around its centre.
    const margin = clusters.length ? Math.max(width, height) / CELLS_ACROSS : 0;
    const bounds = boundsOf(points, margin / this.#fleet.sheet.scale);
    this.#map.fitBounds(bounds, { animate: false, padding: [24, 24], maxZoom: FOUND_ZOOM });
    this.#lost = clusters.length > 0 && this.#map.getZoom() >= zoom + 1;
    this.#subscribe();
  }

  /** @param {L.LeafletMouseEvent} event */
  #click({ containerPoint, latlng }) {
    const { key, bubble } = this.#fleet.at(containerPoint);
    if (bubble && !key) this.#map.setView(latlng, this.#map.getZoom() + 2);
    else this.#select(key ?? '');
  }

  /** @param {string} key */
  #select(key) {
    this.#asked = key;
    this.#fleet.selected = '';
    this.#map.closePopup();
    this.#subscribe();
    this.#showSelected();
    this.#fleet.sheet.redraw();
  }

  #showSelected() {
    const fleet = this.#fleet;
    const keys = this.#asked ? this.#feed.keys(this.#stream.name, this.#asked) : [];
    const key = keys.includes(this.#asked) ? this.#asked : keys[0];
    const vehicle = fleet.vehicles.get(key);
    this.#search.ariaInvalid = String(Boolean(this.#asked) && !vehicle);
    if (!vehicle) {
      fleet.selected = '';
      this.#map.closePopup();
      return;
    }
    this.#fields.show(this.#feed.get(this.#stream.name, key));
    if (fleet.selected === key) return;
    fleet.selected = key;
    const place = toLatLng({ x: fleet.sheet.nearest(vehicle.x), y: vehicle.y });
    const content = el('div', { 'data-key': key }, el('h2', {}, el('bdi', {}, key)));
    content.append(this.#fields.element);
    if (!this.#map.getBounds().pad(-0.2).contains(place)) this.#map.panTo(place);
    this.#popup.setLatLng(place).setContent(content).openOn(this.#map);
  }

  #painted() {
    const { marks, bubbles, clusters, vehicles, selected, sheet } = this.#fleet;
    const vehicle = vehicles.get(selected);
    if (vehicle) this.#popup.setLatLng(toLatLng({ x: sheet.nearest(vehicle.x), y: vehicle.y }));
    const count = clusters.length ? bubbles.reduce((sum, b) => sum + b.count, 0) : marks.length;
    setText(find('#count'), formatValue('count', count));
    const noun = bubbles.length === 1 ? 'cluster' : 'clusters';
    setText(find('#caption'), clusters.length ? `in ${bubbles.length} ${noun}` : 'in view');
    this.#showLegend();
  }

  #showLegend() {
    const fleet = this.#fleet;
    const counts = (fleet.clusters.length ? [] : fleet.statuses).map((status) => ({
      status,
      count: fleet.marks.filter(({ vehicle }) => vehicle.status === status).length,
    }));
    if (JSON.stringify(counts) === this.#legend) return;
    this.#legend = JSON.stringify(counts);
    const items = counts.map(({ status, count }) => {
      const figure = el('small', {}, formatValue('count', count));
      return el('li', { class: fleet.colourName(status) }, el('bdi', {}, status), figure);
    });
    find('#legend').replaceChildren(...items);
  }
}

/**
 * @param {import('./sheet.js').Point[]} points
 * @param {number} margin
 */
function boundsOf(points, margin) {
  // Measured from one of them, so that a fleet astride the 180th meridian is seen as one.
  const [west, east] = spanOf(points.map(({ x }) => x + Math.round(points[0].x - x)));
  const [north, south] = spanOf(points.map(({ y }) => y));
  return L.latLngBounds(
    toLatLng({ x: west - margin, y: south + margin }),
    toLatLng({ x: east + margin, y: north - margin }),
  );
}

/**
 * The least and greatest value, but for a few that lie far from the rest.
 * @param {number[]} values
 */
function spanOf(values) {
  values.sort((a, b) => a - b);
  const strays = Math.floor(values.length * STRAYS);
  const [low, high] = [values[strays], values[values.length - 1 - strays]];
  const reach = (high - low) / 2;
  const near = values.filter((value) => value >= low - reach && value <= high + reach);
  return [near[0], near[near.length - 1]];
}

/** @param {string} tileUrl */
function createMap(tileUrl) {
  const animated = !matchMedia('(prefers-reduced-motion: reduce)').matches;
  const map = L.map('map', {
    center: [20, 0],
    zoom: 2,
    minZoom: 2,
    maxZoom: 19,
    zoomSnap: tileUrl ? 1 : 0.25, // tiles blur between their levels
    zoomControl: false,
    zoomAnimation: animated,
    fadeAnimation: animated,
    inertia: animated,
    tap: false, // Leaflet 1.7 would click twice in Safari
  });
  L.control.zoom({ position: 'bottomright' }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  addGraticule(map);
  // Leaflet watches only the window, but the banner and a phone's panel also take room.
  new ResizeObserver(() => map.invalidateSize()).observe(map.getContainer());
  if (tileUrl) {
    const attribution = tileUrl.includes('openstreetmap') ? '© OpenStreetMap contributors' : '';
    L.tileLayer(tileUrl, { attribution, maxZoom: 19 }).addTo(map);
  }
  return map;
}

const site = await Site.open('map');
const map = createMap(site.tileUrl);
const placed = site.streams.filter(({ lat }) => lat);
const asked = new URLSearchParams(location.search).get('stream');
const stream = placed.find(({ name }) => name === asked) ?? placed[0];
if (stream) {
  showTabs(
    find('#tabs'),
    placed.map(({ name }) => name),
    stream.name,
  );
  new MapPage(site, map, stream);
} else {
  const locked = site.locked.some(({ lat }) => lat);
  const note = locked
    ? 'This map needs a token.'
    : 'No stream has lat and lon in the configuration.';
  find('#panel').replaceChildren(note);
  site.stayIdle();
}
