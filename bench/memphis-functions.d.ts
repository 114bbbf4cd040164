// Not installed: for a station's functions, the engine resolves this name to itself.
declare module 'memphis-functions' {
  export { memphis } from 'ringstation';
}
