const text = { type: 'string' };
const whole = { type: 'integer', minimum: 0 };
const price = { type: 'number', exclusiveMinimum: 0 };
const object = (properties: object, required: string[]) => ({ type: 'object', properties, required });

/** The JSON Schema of an order event of any size. Only the note is in the smallest. */
export const orderSchema = {
  ...object(
    {
      id: whole,
      type: { type: 'string', pattern: '^order\\.' },
      at: whole,
      channel: text,
      storeId: whole,
      total: price,
      currency: text,
      coupon: text,
      customer: object({ id: whole, name: text, email: text, returning: { type: 'boolean' } }, ['id']),
      shipTo: object({ city: text, zip: whole }, ['city', 'zip']),
      items: {
        type: 'array',
        items: object({ sku: text, title: text, quantity: whole, unitPrice: price }, ['sku', 'quantity']),
      },
      note: text,
    },
    ['note'],
  ),
  additionalProperties: false,
};
