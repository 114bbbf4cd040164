import * as ringstation from '../../engine/index.js';
import roundTrip from './app/round-trip.cjs';

await roundTrip(ringstation);
