// Just enough of the Redis wire format to tell a client's commands apart.

/** Returns a function to feed a client's bytes to. It calls `onCommand(words, bytes)` for each whole command. */
export function commandReader(onCommand) {
  let unread = Buffer.alloc(0);
  return (chunk) => {
    unread = unread.length > 0 ? Buffer.concat([unread, chunk]) : chunk;
    for (let command = firstCommand(unread); command; command = firstCommand(unread)) {
      const bytes = unread.subarray(0, command.end);
      unread = unread.subarray(command.end);
      onCommand(command.words, bytes);
    }
  };
}

export function encodeCommand(words) {
  return `*${words.length}\r\n${words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join('')}`;
}

function firstCommand(buffer) {
  let at = 0;
  const readLength = () => {
    const lineEnd = buffer.indexOf('\r\n', at);
    if (lineEnd < 0) return undefined;
    const length = Number(buffer.latin1Slice(at + 1, lineEnd));
    at = lineEnd + 2;
    return length;
  };

  const count = readLength();
  if (count === undefined) return undefined;
  const words = [];
  while (words.length < count) {
    const length = readLength();
    if (length === undefined || at + length + 2 > buffer.length) return undefined;
    words.push(buffer.toString('utf8', at, at + length));
    at += length + 2;
  }
  words[0] = words[0]?.toUpperCase();
  return { words, end: at };
}
