import { join } from 'node:path';
import protobuf from 'protobufjs';
import { root } from './paths.js';

const Tick = new protobuf.Root()
  .loadSync(join(root, 'proto/tick.proto'), { keepCase: true })
  .lookupType('tickfan.v1.Tick');

/** The bytes of a Tick with just these fields, from an encoder that shares no code with ours. */
export const encodeTick = (fields) => Buffer.from(Tick.encode(Tick.fromObject(fields)).finish());

export const decodeTick = (bytes) => Tick.toObject(Tick.decode(bytes), { longs: Number });
