import { connect, RingstationError } from 'ringstation';
import { serve } from 'ringstation/http';

const broker = await connect({ dataDir: false });
const server = await serve(broker, { port: 0, token: 'a-token-for-this-test' });
const { status } = await fetch(`${server.url}/healthz`);
const error = await serve(broker, { port: 'none' }).catch((thrown) => thrown);
await server.close();
await broker.close();
console.log(JSON.stringify({ health: status, isOwnError: error instanceof RingstationError }));
