// The benchmark's workflows: the usual mix of activities, timers, signals, updates, children and gates.
import * as wf from '@temporalio/workflow';

type Activities = Record<'reserve' | 'charge' | 'ship' | 'notify' | 'audit', (input: unknown) => Promise<any>>;
const act = wf.proxyActivities<Activities>({ startToCloseTimeout: '1m', retry: { maximumAttempts: 3 } });
const local = wf.proxyLocalActivities<Activities>({ startToCloseTimeout: '1m' });

export interface Order {
  id: string;
  customer: { name: string; email: string };
  items: { sku: string; quantity: number; price: number }[];
}

export async function order(input: Order) {
  const stock = await act.reserve(input);
  const payment = await act.charge({ order: input.id, key: wf.uuid4(), lines: stock.items });
  if (wf.patched('audit-payments')) await local.audit(payment);
  return await act.ship({ order: input.id, to: input.customer, at: Date.now() });
}

export async function approval(input: Order) {
  let approved = false;
  wf.setHandler(wf.defineSignal('approve'), () => void (approved = true));
  wf.setHandler(wf.defineUpdate<number, [number]>('discount'), (percent) => percent / 100);
  await act.notify(input.customer);
  await wf.condition(() => approved, '30 days');
  wf.upsertMemo({ stage: 'approved' });
  return await wf.executeChild(order, { args: [input] });
}

export async function batch(input: Order, rounds: number) {
  for (let round = 0; round < rounds; round++) {
    await Promise.all(input.items.map((item) => act.reserve({ round, item })));
    await act.ship({ order: input.id, round });
  }
  return rounds;
}

export async function subscription(input: Order, periods: number) {
  for (let period = 0; period < periods; period++) {
    await act.charge({ order: input.id, period });
    if (period % 4 === 3) await wf.sleep(1);
  }
  await act.notify(input.customer);
}
