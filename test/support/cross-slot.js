import { isScript } from './faults.js';
import { encodeCommand } from './resp.js';

const SLOTS = 16_384;
const REFUSAL = `return redis.error_reply("CROSSSLOT Keys in request don't hash to the same slot")`;

/** Makes `proxy` act as the single address of a sharded service. The server voices the refusal, to keep the order. */
export function refuseCrossSlotScripts(proxy) {
  proxy.onCommand((command, link) => {
    if (!isScript(command)) return;
    const keys = command.slice(3, 3 + Number(command[2]));
    if (new Set(keys.map(slotOf)).size > 1) link.substitute = encodeCommand(['EVAL', REFUSAL, '0']);
  });
}

/** CRC-16/XMODEM of the hash tag, or of the whole key. */
function slotOf(key) {
  let crc = 0;
  for (const byte of Buffer.from(key.match(/\{([^}]*)\}/)?.[1] || key)) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = (crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1) & 0xffff;
  }
  return crc % SLOTS;
}
