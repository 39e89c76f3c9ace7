import * as wf from '@temporalio/workflow';

type Activities = Record<'reserve' | 'charge' | 'ship' | 'decline', (input: unknown) => Promise<unknown>>;
const act = wf.proxyActivities<Activities>({ startToCloseTimeout: '1m', retry: { maximumAttempts: 1 } });
const local = wf.proxyLocalActivities<Activities>({ startToCloseTimeout: '1m' });

interface Order {
  customer: string;
  tier?: string;
  rounds?: number;
}

/** Stays open until it is approved. */
export async function order({ customer, tier, rounds = 0 }: Order) {
  let approved = false;
  wf.setHandler(wf.defineSignal('approve'), () => {
    approved = true;
  });
  await act.reserve({ customer, namespace: wf.workflowInfo().namespace });
  for (let round = 0; round < rounds; round++) await act.ship(round);
  if (tier === 'gold') await act.charge(customer);
  await wf.condition(() => approved);
  return customer;
}

export async function quote({ customer }: Order) {
  return `Dear ${customer}`;
}

/** Takes its input to every place in a history that can hold text. */
export async function everything({ customer }: Order) {
  let note: string | undefined;
  wf.setHandler(wf.defineUpdate<string, [string]>('annotate'), (text) => {
    note = text.toUpperCase();
    return note;
  });
  if (wf.patched('audited')) await local.reserve({ [customer]: wf.uuid4() });
  wf.upsertMemo({ customer });
  wf.upsertSearchAttributes({ Customer: [customer] });
  await wf.sleep(1, { summary: `for ${customer}` });
  await act.decline(customer).catch((error) => act.ship(error.cause.message));
  await wf.executeChild(quote, { workflowId: `quote/${customer}`, args: [{ customer }] });
  await wf.condition(() => note !== undefined);
  throw wf.ApplicationFailure.create({ message: `No stock for ${customer}`, details: [note] });
}

/** Its path depends on the letters of its input. */
export async function spelled({ customer }: Order) {
  await ([...customer].reduce((sum, letter) => sum * 31 + letter.charCodeAt(0), 0) === 111838062198
    ? act.ship(1)
    : wf.sleep(1));
}

/** Computes with the numbers of its input. */
export async function invoice({ card, prices, delayMs }: { card: number; prices: number[]; delayMs: number }) {
  await wf.sleep(delayMs);
  for (const price of prices) if (price > 5000) await act.charge({ card, amount: price * 3, label: price.toFixed(2) });
  return prices.reduce((sum, price) => sum + price, 0);
}

/** Its commands depend on the order of keys. */
export async function checklist({ steps }: { steps: Record<string, number> }) {
  for (const [name, value] of Object.entries(steps)) await act[name as keyof Activities](value);
}
