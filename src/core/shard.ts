import { hash } from 'node:crypto';

/** One of `count` parts of a set; `index` counts from 1. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

/** Depends only on `name`, so a history keeps its shard when others are added or removed. */
export function isInShard(name: string, { index, count }: Shard): boolean {
  return hash('sha1', name, 'buffer').readUInt32BE() % count === index - 1;
}
