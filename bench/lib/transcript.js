// Replays what a client was sent, as a browser would, and compares it with what was published.
import { isDeepStrictEqual } from 'node:util';

function eventsOf(transcript) {
  const blocks = transcript.replaceAll('\r\n', '\n').split('\n\n').slice(0, -1);
  return blocks.flatMap((block) => {
    const data = block.match(/^data: ?(.*)/m)?.[1];
    return data ? { name: block.match(/^event: ?(.*)/m)?.[1], data: JSON.parse(data) } : [];
  });
}

// The events without a name.
export function framesOf(transcript) {
  return eventsOf(transcript).flatMap(({ name, data }) => (name ? [] : data));
}

// `unwrap` turns a peer's frame into the form of ours.
export function finalState(transcript, unwrap = (frame) => frame) {
  const codes = {};
  let state = {};
  for (const frame of framesOf(transcript).map(unwrap)) {
    if (frame.snapshot) state = {};
    Object.assign(codes, frame.codes);
    for (const [key, fields] of Object.entries(frame.data ?? {})) {
      if (fields === null) {
        delete state[key];
        continue;
      }
      const record = (state[key] ??= {});
      for (const [name, value] of Object.entries(fields)) record[codes[name] ?? name] = value;
    }
  }
  return state;
}

// Every key of `required` must be held, all that is held must be `allowed`, and every value must
// be the published one.
export function checkState(state, published, { required, allowed }) {
  const missing = required.find((key) => !(key in state));
  if (missing) throw new Error(`a client never got ${missing}`);
  for (const [key, record] of Object.entries(state)) {
    if (!allowed(key)) throw new Error(`a client was sent ${key}, which is not in its view`);
    if (isDeepStrictEqual(record, published[key])) continue;
    const [held, right] = [record, published[key]].map((value) => JSON.stringify(value));
    throw new Error(`a client ended with ${key} = ${held}, not ${right}`);
  }
}

// From a client's first event to `lastSeq`, each must arrive once or be counted in a `gap`.
export function checkLog(transcript, lastSeq) {
  let due;
  for (const { name, data } of eventsOf(transcript)) {
    if (name === 'gap' && due) due += data.missed;
    for (const { seq } of data.events ?? []) {
      if (due && seq !== due) throw new Error(`a client got event ${seq} when ${due} was due`);
      due = seq + 1;
    }
  }
  if (due !== lastSeq + 1) throw new Error(`a client did not end at event ${lastSeq}`);
}
