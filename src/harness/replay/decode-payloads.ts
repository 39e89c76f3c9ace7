import type { Payload } from '../../core/history/history.js';
import type { PayloadBatch } from './replay-service.js';
import type { Replayer } from './replayer.js';

/** Undoes the build's codecs and external storage on each batch. Rejects with the reason if one of them fails. */
export async function decodePayloads({ pool }: Replayer, batches: readonly PayloadBatch[]): Promise<Payload[][]> {
  const result = await pool.run('decodePayloads', batches);
  if (!Array.isArray(result)) throw new Error(result.message);
  return result;
}
