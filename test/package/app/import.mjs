import { connect, RingstationError } from 'ringstation';
import roundTrip from './round-trip.cjs';

void roundTrip({ connect, RingstationError });
