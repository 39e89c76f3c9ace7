import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';

const ENCODING = 'binary/encrypted';
const deriveKey = (passphrase) => createHash('sha256').update(passphrase).digest();

export const codec = (passphrase) => ({
  encode: async (payloads) =>
    payloads.map(({ metadata, data }) => {
      const iv = randomBytes(12);
      const cipher = createCipheriv('aes-256-gcm', deriveKey(passphrase), iv);
      const body = Buffer.concat([cipher.update(data ?? Buffer.alloc(0)), cipher.final()]);
      return {
        metadata: { encoding: Buffer.from(ENCODING), inner: metadata.encoding },
        data: Buffer.concat([iv, cipher.getAuthTag(), body]),
      };
    }),
  decode: async (payloads) =>
    payloads.map((payload) => {
      const { metadata, data } = payload;
      if (Buffer.from(metadata.encoding).toString() !== ENCODING) return payload;
      const cipher = createDecipheriv('aes-256-gcm', deriveKey(passphrase), data.subarray(0, 12));
      cipher.setAuthTag(data.subarray(12, 28));
      return {
        metadata: { encoding: metadata.inner },
        data: Buffer.concat([cipher.update(data.subarray(28)), cipher.final()]),
      };
    }),
});
