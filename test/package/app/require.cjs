void require('./round-trip.cjs')(require('ringstation'));
