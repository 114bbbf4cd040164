export const NAME_RULE = '1 to 128 of a-z, 0-9, "_", "." and "-", with a letter or digit at both ends';

/** The name of a station, group or the like in lower case, or undefined if it breaks NAME_RULE. */
export function nameFrom(value: unknown): string | undefined {
  return typeof value === 'string' && /^[a-z0-9](?:[a-z0-9_.-]{0,126}[a-z0-9])?$/i.test(value)
    ? value.toLowerCase()
    : undefined;
}
