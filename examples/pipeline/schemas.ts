/** For the generated events. */
export const SHOP_EVENT = {
  type: 'object',
  required: ['time', 'type', 'user'],
  properties: {
    time: { type: 'integer' },
    type: { type: 'string' },
    user: { type: 'integer' },
    city: { type: 'string' },
    cents: { type: 'integer' },
  },
};

/** For a file of which nothing is known. */
export const ANY_OBJECT = { type: 'object' };
