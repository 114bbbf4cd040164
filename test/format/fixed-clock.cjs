// A preload that stops Date.now() at FIXED_TIME, on every thread that starts with it.
const fixedMs = Date.parse(process.env.FIXED_TIME);
Date.now = () => fixedMs;
