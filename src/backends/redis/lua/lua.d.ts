/** The build embeds each script as text. */
declare module '*.lua' {
  const source: string;
  export default source;
}
