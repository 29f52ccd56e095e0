import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';

/** Git objects and packs made by hand, since git refuses to make the bad ones. */

const TYPES = { commit: 1, tree: 2, blob: 3 };

function object(type, content) {
  const body = Buffer.from(content);
  return { type, body, id: createHash('sha1').update(`${type} ${body.length}\0`).update(body).digest('hex') };
}

export const blob = (content) => object('blob', content);

/** From `[mode, name, object]` entries, in the order given. */
export function tree(...entries) {
  const parts = entries.flatMap(([mode, name, { id }]) => [
    Buffer.from(`${mode} ${name}\0`),
    Buffer.from(id, 'hex'),
  ]);
  return object('tree', Buffer.concat(parts));
}

export function commit({ id }, ...parents) {
  const person = 'Test <test@example.test> 1700000000 +0000';
  const links = parents.map((parent) => `parent ${parent}\n`).join('');
  return object('commit', `tree ${id}\n${links}author ${person}\ncommitter ${person}\n\nChange\n`);
}

export function pack(objects) {
  const header = Buffer.from('PACK\0\0\0\x02\0\0\0\0');
  header.writeUInt32BE(objects.length, 8);
  const entries = objects.flatMap(({ type, body }) => {
    const bytes = [(TYPES[type] << 4) | (body.length & 15)];
    for (let size = body.length >> 4; size > 0; size >>= 7) {
      bytes[bytes.length - 1] |= 128;
      bytes.push(size & 127);
    }
    return [Buffer.from(bytes), deflateSync(body)];
  });
  const content = Buffer.concat([header, ...entries]);
  return Buffer.concat([content, createHash('sha1').update(content).digest()]);
}
