import { Setting } from './setting.js';

/** The page is at the root of its gateway, whether or not its address ends in a slash. */
export const GATEWAY_URL = location.origin + location.pathname.replace(/\/?$/, '/');

export const token = new Setting('sessionStorage', `token for ${GATEWAY_URL}`);

/** Moves a token from `#token=…` into the session. Returns whether there was one. */
export function takeTokenFromAddress(): boolean {
  // A token has no spaces, and may well have a plus.
  const given = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token');
  if (given === null) return false;
  token.value = given;
  history.replaceState(null, '', location.pathname + location.search);
  return true;
}
