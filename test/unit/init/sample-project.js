// The files of the projects that init is tested on.
export const activities = `import { writeFileSync } from 'node:fs';
import type { Receipt } from './types';
writeFileSync('real-activities-were-loaded', '');
export async function reserve(item: string): Promise<void> {}
export async function charge(cents: number): Promise<Receipt> { throw new Error('A real card was charged.'); }
`;

export const types = `export enum Speed { Fast = 'fast', Slow = 'slow' }
interface Base { id: string }
export interface Order extends Base { items: { name: string; cents: number }[]; speed: Speed; note?: string }
export type Receipt = { lines: Array<string>; state: 'paid' | 'refused' };
`;

export const workflows = `import * as wf from '@temporalio/workflow';
import type * as activities from './activities';
import type { Order } from './types';

const { reserve, charge: pay } = wf.proxyActivities<typeof activities>({ startToCloseTimeout: '1m' });
export const approve = wf.defineSignal<[number]>('approve');

export async function order({ items }: Order, coupon?: string): Promise<string> {
  let cents = 0;
  wf.setHandler(approve, (amount) => void (cents = amount));
  for (const item of items) await reserve(item.name);
  await wf.condition(() => cents > 0);
  return (await pay(cents)).lines.join();
}
`;

/** A worker's file, as the Temporal samples have it. */
export const formatWorker = (options, before = '') => `import { NativeConnection, Worker } from '@temporalio/worker';
import * as activities from './activities';
${before}
async function run() {
  const connection = await NativeConnection.connect({ address: process.env.WORKER_ADDRESS });
  const worker = await Worker.create(${options});
  await worker.run();
}
run();
`;

export const sample = {
  'package.json': '{ "name": "shop" }',
  'src/activities.ts': activities,
  'src/types.ts': types,
  'src/workflows.ts': workflows,
  'src/worker.ts': formatWorker(
    "{ connection, taskQueue: 'orders', workflowsPath: require.resolve('./workflows'), activities }",
  ),
};

export const codec = `export class Codec {
  constructor(readonly key: string) {}
  async encode(payloads: any[]) {
    return payloads.map((payload) => ({ metadata: { encoding: Buffer.from(this.key), inner: payload.metadata.encoding }, data: payload.data }));
  }
  async decode(payloads: any[]) {
    return payloads.map((payload) => ({ metadata: { encoding: payload.metadata.inner }, data: payload.data }));
  }
}
`;
