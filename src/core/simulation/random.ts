/** A 32-bit FNV-1a hash of `text`. */
export function hashText(text: string, seed = 0x811c9dc5): number {
  let hash = seed;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}

/** A seeded pseudorandom number generator (SplitMix32). */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed | 0;
  }

  /** A number in [0, 1). */
  nextFraction(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  /** An integer in [0, `limit`). */
  nextInteger(limit = 2 ** 31): number {
    return Math.floor(this.nextFraction() * limit);
  }

  nextBoolean(probability: number): boolean {
    return this.nextFraction() < probability;
  }

  /** `items` must not be empty. */
  pickItem<Item>(items: readonly Item[]): Item {
    return items[this.nextInteger(items.length)] as Item;
  }
}

/** Most runs of a search have the default run id. */
const seedsByRunId = new Map<string, Uint64>();
const MAX_CACHED_SEED_COUNT = 4096;

/** An unsigned 64-bit integer in the form that protobufjs converts to a `Long`. */
export interface Uint64 {
  readonly low: number;
  readonly high: number;
  readonly unsigned: true;
}

/** The seed that core gives `Math.random()` for `runId`: SipHash-1-3 with a zero key, over Rust's encoding of a string. */
export function computeRandomnessSeed(runId: string): Uint64 {
  if (seedsByRunId.size > MAX_CACHED_SEED_COUNT) seedsByRunId.clear();
  return seedsByRunId.getOrInsertComputed(runId, () => {
    const hash = computeSipHash13([...new TextEncoder().encode(runId), 0xff]);
    return { low: Number(BigInt.asIntN(32, hash)), high: Number(BigInt.asIntN(32, hash >> 32n)), unsigned: true };
  });
}

function computeSipHash13(bytes: readonly number[]): bigint {
  const message = new Uint8Array((Math.floor(bytes.length / 8) + 1) * 8);
  message.set(bytes);
  message[message.length - 1] = bytes.length;
  let [v0, v1, v2, v3] = [0x736f6d6570736575n, 0x646f72616e646f6dn, 0x6c7967656e657261n, 0x7465646279746573n];
  const add = (a: bigint, b: bigint): bigint => BigInt.asUintN(64, a + b);
  const rotate = (word: bigint, bits: bigint): bigint => BigInt.asUintN(64, (word << bits) | (word >> (64n - bits)));
  const runRound = (): void => {
    v0 = add(v0, v1);
    v1 = rotate(v1, 13n) ^ v0;
    v2 = add(v2, v3);
    v3 = rotate(v3, 16n) ^ v2;
    v0 = add(rotate(v0, 32n), v3);
    v3 = rotate(v3, 21n) ^ v0;
    v2 = add(v2, v1);
    v1 = rotate(v1, 17n) ^ v2;
    v2 = rotate(v2, 32n);
  };
  const view = new DataView(message.buffer);
  for (let offset = 0; offset < message.length; offset += 8) {
    const word = view.getBigUint64(offset, true);
    v3 ^= word;
    runRound();
    v0 ^= word;
  }
  v2 ^= 0xffn;
  for (let round = 0; round < 3; round++) runRound();
  return v0 ^ v1 ^ v2 ^ v3;
}
