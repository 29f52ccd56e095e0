import { randomBytes } from 'node:crypto';

export const newId = (prefix) => `${prefix}_${randomBytes(12).toString('hex')}`;
