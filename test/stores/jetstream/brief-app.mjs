// Produces one message, and ends without a close.
import { connect } from 'ringstation';

const broker = await connect(JSON.parse(process.argv[2]));
await broker.produce({ stationName: 'brief', message: 'hello' });
