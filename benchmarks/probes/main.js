// The process of one probe. The parent ends it, so a probe need not clean up.
const [name, url, seconds, rounds] = process.argv.slice(2);

process.on('disconnect', () => process.exit());
try {
  const { measure } = await import(`./${name}.js`);
  process.send({ readings: await measure(url, { seconds: Number(seconds), rounds: Number(rounds) }) });
} catch (error) {
  process.send({ error: String(error) });
}
